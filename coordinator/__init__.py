"""The host's side: tables, models, their evaluation, and fleets of nodes."""
