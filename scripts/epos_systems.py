"""One simulation of EPOS's second example, timed. benchmark_systems.py runs it in EPOS's own Python."""

import json
import time
from pathlib import Path

import EPOS
import numpy as np

REPEATS = 30
SHAPE = {"P break": 10.0, "a_P": 1.5, "b_P": -1.0, "R break": 3.3, "a_R": -0.5, "b_R": -6.0}
SYSTEMS = {"npl": 10, "log D": -0.3, "sigma": 0.2, "dR": 0.01, "inc": 2.0, "f_iso": 0.4, "f_cor": 0.5}

peer = EPOS.epos(name="benchmark")
observed, searched = EPOS.kepler.dr25(Huber=True, Vetting=True, score=0.9)
peer.set_observation(**observed)
peer.set_survey(**searched)
peer.set_parametric(EPOS.fitfunctions.brokenpowerlaw2D)
peer.fitpars.add("pps", 0.4, min=0)
for name, value in SHAPE.items():
    peer.fitpars.add(name, value, fixed=True, is2D=True)
peer.set_multi(spacing="dimensionless")
for name, value in SYSTEMS.items():
    peer.fitpars.add(name, value, fixed=True)
peer.set_ranges(xtrim=[0, 730], ytrim=[0.3, 20.0], xzoom=[2, 400], yzoom=[1, 6])
EPOS.run.once(peer)

times = []
for _ in range(REPEATS):
    start = time.process_time()
    EPOS.run.MC(peer, peer.fitpars.getfit(Init=True), Verbose=False)
    times.append(time.process_time() - start)
Path("epos.json").write_text(json.dumps({"seconds": np.median(times), "stars": int(peer.nstars)}))
