"""A Zarr store whose groups are written whole or not at all. No other package imports Zarr."""
