"""Road networks, and the counts on them."""
