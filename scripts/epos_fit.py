"""The fit of EPOS's first example in its quicker mode, timed. benchmark_surveys.py runs it in EPOS's own Python."""

import json
import time
from pathlib import Path

import emcee
import EPOS
import numpy as np

STEPS, WALKERS, BURN_IN = 1000, 100, 200
# Each parameter's start, and its other settings.
SHAPE: dict[str, tuple[float, dict[str, float]]] = {
    "P break": (10.0, {"min": 2, "max": 50}),
    "a_P": (1.5, {"min": 0}),
    "b_P": (0.0, {"dx": 0.1}),
    "R break": (3.0, {"min": 1, "max": 5}),
    "a_R": (0.0, {"dx": 0.1}),
    "b_R": (-4.0, {"fixed": True}),
}

peer = EPOS.epos(name="benchmark", MC=False)
observed, searched = EPOS.kepler.dr25(Huber=True, Vetting=True, score=0.9)
peer.set_observation(**observed)
peer.set_survey(**searched)
peer.set_parametric(EPOS.fitfunctions.brokenpowerlaw2D)
peer.fitpars.add("pps", 2.0, min=0, isnorm=True)
for name, (first, settings) in SHAPE.items():
    peer.fitpars.add(name, first, is2D=True, **settings)
peer.set_ranges(xtrim=[0, 730], ytrim=[0.3, 20.0], xzoom=[2, 400], yzoom=[1, 6])
EPOS.run.once(peer)

start = time.process_time()
EPOS.run.mcmc(peer, nMC=STEPS, nwalkers=WALKERS, nburn=BURN_IN, threads=1, npos=None, Saved=False)
seconds = time.process_time() - start
slowest = emcee.autocorr.integrated_time(peer.chain[:, BURN_IN:].swapaxes(0, 1), quiet=True).max()
quantiles = dict(
    zip(peer.fitpars.keysfit, np.percentile(peer.samples, [16, 50, 84], axis=0).T.round(3).tolist(), strict=True)
)
Path("epos.json").write_text(
    json.dumps({"seconds": seconds, "effective": len(peer.samples) / slowest, "quantiles": quantiles})
)
