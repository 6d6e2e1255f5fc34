"""A fit's rates as the grids that other programs read."""
