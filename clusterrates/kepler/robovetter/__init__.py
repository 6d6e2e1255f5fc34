"""The DR25 Robovetter (Coughlin 2017; Thompson et al. 2018): dispositions, flags and scores from event metrics."""

from clusterrates.kepler.robovetter.metrics import METRICS, read_metrics
from clusterrates.kepler.robovetter.output import write_verdicts
from clusterrates.kepler.robovetter.rules import MINOR_FLAGS, TESTED_METRICS
from clusterrates.kepler.robovetter.verdicts import vet

__all__ = ["METRICS", "MINOR_FLAGS", "TESTED_METRICS", "read_metrics", "vet", "write_verdicts"]
