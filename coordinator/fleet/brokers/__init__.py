"""Brokers that Leafcast runs, and what any broker needs to admit the fleet."""
