"""A finished run, as its stored results and the tables gathered from them. Nothing here fits or draws."""
