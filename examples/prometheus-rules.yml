# Alerts for `leafcast serve`. Name this file under `rule_files`, and call the scrape job `leafcast`.
# The service judges the nodes' health, so no threshold is repeated here.
groups:
  - name: leafcast
    rules:
      - alert: LeafcastDown
        expr: up{job="leafcast"} == 0 or absent(up{job="leafcast"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot read `leafcast serve`
          description: Check that it runs, and that the scrape job has its token.

      - alert: LeafcastStale
        expr: time() - leafcast_snapshot_timestamp_seconds > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The service has stopped looking at the fleet
          description: Its log says why. The disk may be full, or the store locked.

      - alert: LeafcastBrokerAway
        expr: leafcast_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The service cannot reach a broker
          description: The nodes keep their readings meanwhile. The fleet's page gives the cause.

      - alert: LeafcastServiceProblem
        expr: leafcast_service_problem{kind!="broker_away"} == 1
        labels: {severity: warning}
        annotations:
          summary: "The service has a problem: {{ $labels.kind }}"
          description: The fleet's page says what to do.

      # While a broker is away, a node is overdue through no fault of its own.
      - alert: LeafcastNodeProblem
        expr: >
          leafcast_node_problem == 1
          unless (leafcast_node_problem{kind="overdue"} and on (job, instance) leafcast_connected == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node_id }} has a problem: {{ $labels.kind }}"
          description: The fleet's page says what to do.

      - alert: LeafcastManyNodesOverdue
        expr: >
          leafcast_nodes_with_problem{kind="overdue"} >= 3
          and on (job, instance)
          leafcast_nodes_with_problem{kind="overdue"} > on (job, instance) 0.2 * leafcast_nodes
          and on (job, instance) leafcast_connected == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} nodes have stopped calling"
          description: The map on the fleet's page shows whether they share a gateway or a network.
