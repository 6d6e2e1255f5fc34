"""Drawing. Only `sheet` imports matplotlib, and only a running job imports `sheet`."""
