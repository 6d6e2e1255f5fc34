"""Population models and the rates derived from them."""
