"""The counts table, from any layout that is published."""
