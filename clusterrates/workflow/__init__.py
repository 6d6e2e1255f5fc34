"""The Dask graph, the Zarr store and clusters. No other package imports Dask."""
