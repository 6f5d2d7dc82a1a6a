"""All that Leafcast writes for its users."""
