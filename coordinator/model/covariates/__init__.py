"""What is known of a place besides its position, and what that says of its value."""
