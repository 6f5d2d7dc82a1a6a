"""Where the next sensor goes."""
