"""Transit searches: the geometry, noise and detection efficiency of any mission, summed over its stars."""
