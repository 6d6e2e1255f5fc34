"""Validated settings. They import no science code, so that a mistake is reported at once."""
