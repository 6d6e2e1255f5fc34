"""Approximate Bayesian computation on pyabc, after Kunimoto & Bryson 2020."""
