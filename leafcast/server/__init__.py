"""What `leafcast serve` shows: a page, a read-only JSON API and metrics for Prometheus."""
