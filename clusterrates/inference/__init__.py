"""Fits of a population to a catalog."""
