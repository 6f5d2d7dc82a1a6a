"""Settings files, and the small lists that settings name."""
