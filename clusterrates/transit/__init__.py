"""Detection completeness summed over stars."""
