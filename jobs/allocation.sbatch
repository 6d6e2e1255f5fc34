#!/usr/bin/env bash
# The driver and its workers in one allocation, with one worker on each task. With clusterrates on the PATH:
#     sbatch [--ntasks=N] jobs/allocation.sbatch CONFIG --out DIR [--cluster PROFILE]
#SBATCH --job-name=clusterrates
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00
#SBATCH --output=clusterrates-%j.log
#SBATCH --open-mode=append

# No srun here: the driver calls it. A --cluster among the arguments replaces this one.
exec clusterrates run --cluster allocation "$@"
