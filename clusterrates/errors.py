"""Failures that a user can act on. The command line prints them without a traceback."""


class ClusterratesError(Exception):
    """Base of every error that clusterrates raises on purpose."""


class InputError(ClusterratesError):
    """A config, table or argument is wrong. The message names the place and the fix."""


class ConvergenceError(ClusterratesError):
    """A fit did not reach the precision that its result needs."""


class StoreError(ClusterratesError):
    """An output folder cannot be used, or a stored result is missing or damaged."""


class ClusterError(ClusterratesError):
    """Workers could not be started or reached."""
