"""Run an analysis on SLURM, from Python: run_slurm.py [PROFILE [CONFIG [OUT [DATA]]]]

With the profile `allocation`, start it once, without srun, in a batch script like jobs/allocation.sbatch.
"""

import sys

import clusterrates

given = sys.argv[1:]
profile, config, out, data = given + ["slurm", "simulated", "out", "."][len(given) :]

try:
    results = clusterrates.run(config, out=out, data=data, cluster=profile)
except clusterrates.ClusterratesError as error:
    sys.exit(str(error))
print(results.rates.query("quantity == 'F1' and reliability").to_string(index=False))
