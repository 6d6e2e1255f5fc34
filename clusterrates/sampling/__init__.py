"""Posterior sampling and optimisation under flat priors, for many independent data sets at once."""
