"""The figures of fits. Panels draw on axes that they are given, so `Fit.plot` and the report share them."""
