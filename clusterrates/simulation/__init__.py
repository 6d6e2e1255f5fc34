"""A Kepler-like survey with known truth."""
