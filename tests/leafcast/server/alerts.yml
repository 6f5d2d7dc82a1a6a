# For `promtool test rules`.
rule_files: [../../../examples/prometheus-rules.yml]
evaluation_interval: 1m
tests:
  # A restart passes, and a service that stays down does not.
  - interval: 1m
    input_series:
      - {series: 'up{job="leafcast"}', values: 1 0 0 1 1 0x20}
    alert_rule_test:
      - alertname: LeafcastDown
        eval_time: 4m
        exp_alerts: []
      - alertname: LeafcastDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: leafcast, severity: critical}
            exp_annotations:
              summary: "Prometheus cannot read `leafcast serve`"
              description: Check that it runs, and that the scrape job has its token.

  # A job that is missing counts as down.
  - interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - alertname: LeafcastDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: leafcast, severity: critical}
            exp_annotations:
              summary: "Prometheus cannot read `leafcast serve`"
              description: Check that it runs, and that the scrape job has its token.

  # The snapshot stops after 20 minutes.
  - interval: 1m
    input_series:
      - {series: 'leafcast_snapshot_timestamp_seconds{job="leafcast"}', values: 0+60x20 1200x30}
    alert_rule_test:
      - alertname: LeafcastStale
        eval_time: 30m
        exp_alerts: []
      - alertname: LeafcastStale
        eval_time: 37m
        exp_alerts:
          - exp_labels: {job: leafcast, severity: critical}
            exp_annotations:
              summary: "The service has stopped looking at the fleet"
              description: Its log says why. The disk may be full, or the store locked.

  # A broker that is away is one alert, and hides no flat battery.
  - interval: 1m
    input_series:
      - {series: 'leafcast_connected{job="leafcast"}', values: 0x30}
      - {series: 'leafcast_service_problem{job="leafcast", kind="broker_away"}', values: 1x30}
      - {series: 'leafcast_nodes{job="leafcast"}', values: 5x30}
      - {series: 'leafcast_nodes_with_problem{job="leafcast", kind="overdue"}', values: 5x30}
      - {series: 'leafcast_node_problem{job="leafcast", node_id="a", kind="overdue"}', values: 1x30}
      - {series: 'leafcast_node_problem{job="leafcast", node_id="a", kind="battery_low"}', values: 1x30}
    alert_rule_test:
      - alertname: LeafcastBrokerAway
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: leafcast, severity: critical}
            exp_annotations:
              summary: "The service cannot reach a broker"
              description: The nodes keep their readings meanwhile. The fleet's page gives the cause.
      - alertname: LeafcastServiceProblem
        eval_time: 20m
        exp_alerts: []
      - alertname: LeafcastManyNodesOverdue
        eval_time: 20m
        exp_alerts: []
      - alertname: LeafcastNodeProblem
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: leafcast, node_id: a, kind: battery_low, severity: warning}
            exp_annotations:
              summary: "Node a has a problem: battery_low"
              description: The fleet's page says what to do.

  # Retraining fails.
  - interval: 1m
    input_series:
      - {series: 'leafcast_service_problem{job="leafcast", kind="retraining_failed"}', values: 0 0 1 1}
    alert_rule_test:
      - alertname: LeafcastServiceProblem
        eval_time: 1m
        exp_alerts: []
      - alertname: LeafcastServiceProblem
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: leafcast, kind: retraining_failed, severity: warning}
            exp_annotations:
              summary: "The service has a problem: retraining_failed"
              description: The fleet's page says what to do.

  # A few nodes of a hundred stop calling, and then many.
  - interval: 1m
    input_series:
      - {series: 'leafcast_connected{job="leafcast"}', values: 1x60}
      - {series: 'leafcast_nodes{job="leafcast"}', values: 100x60}
      - {series: 'leafcast_nodes_with_problem{job="leafcast", kind="overdue"}', values: 4x25 30x35}
      - {series: 'leafcast_node_problem{job="leafcast", node_id="a", kind="overdue"}', values: 1x60}
    alert_rule_test:
      - alertname: LeafcastNodeProblem
        eval_time: 10m
        exp_alerts: []
      - alertname: LeafcastNodeProblem
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: leafcast, node_id: a, kind: overdue, severity: warning}
            exp_annotations:
              summary: "Node a has a problem: overdue"
              description: The fleet's page says what to do.
      - alertname: LeafcastManyNodesOverdue
        eval_time: 20m
        exp_alerts: []
      - alertname: LeafcastManyNodesOverdue
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: leafcast, kind: overdue, severity: critical}
            exp_annotations:
              summary: "30 nodes have stopped calling"
              description: The map on the fleet's page shows whether they share a gateway or a network.
