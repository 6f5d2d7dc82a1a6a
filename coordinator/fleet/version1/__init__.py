"""All that reads what version 1 stored and sent."""
