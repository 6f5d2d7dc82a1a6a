"""Time: the usual week, and what the level, the year and holidays do to it."""
