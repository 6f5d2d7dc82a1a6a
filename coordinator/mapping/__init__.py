"""A figure for every road, and sums over them."""
