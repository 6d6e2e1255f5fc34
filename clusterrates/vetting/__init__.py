"""Vetting completeness, false-alarm reliability and the candidates they apply to."""
