"""What counts with time say without a model: annual averages, faults, and changes."""
