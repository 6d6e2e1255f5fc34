"""Whole planetary systems, fitted by approximate Bayesian computation."""
