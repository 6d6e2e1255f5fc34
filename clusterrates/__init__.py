"""Exoplanet occurrence rates corrected for completeness and reliability."""
