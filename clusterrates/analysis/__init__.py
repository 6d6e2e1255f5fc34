"""The stages of an analysis: plain functions that join the science packages, with no knowledge of Dask or files."""
