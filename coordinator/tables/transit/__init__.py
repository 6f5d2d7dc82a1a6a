"""Reads transit networks and fare records from users' files."""
