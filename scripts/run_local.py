"""Run an analysis on this machine, from Python: run_local.py [CONFIG [OUT [DATA]]]"""

import sys

import clusterrates

given = sys.argv[1:]
config, out, data = given + ["simulated", "out", "."][len(given) :]

results = clusterrates.run(config, out=out, data=data)
print(results.rates.query("quantity == 'F1' and reliability").to_string(index=False))
