"""All that is particular to Kepler DR25."""
