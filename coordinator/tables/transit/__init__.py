"""Networks and fare records."""
