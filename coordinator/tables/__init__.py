"""All reading and writing of users' files."""
