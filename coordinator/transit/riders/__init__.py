"""Follows riders along their paths, and counts them on links and at stations."""
