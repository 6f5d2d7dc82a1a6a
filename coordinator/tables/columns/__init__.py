"""From a sheet's cells to numbers, times and positions."""
