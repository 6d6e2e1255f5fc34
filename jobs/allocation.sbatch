#!/usr/bin/env bash
# The driver and its workers in one allocation, with one worker on each task. With clusterrates on the PATH:
#     sbatch [--ntasks=N] --mem-per-cpu=2G jobs/allocation.sbatch CONFIG --out DIR [--cluster PROFILE]
# Memory is asked for there, by --mem-per-cpu or --mem: sbatch refuses either if the script has the other.
#SBATCH --job-name=clusterrates
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --output=clusterrates-%j.log
#SBATCH --open-mode=append

# No srun here: the driver calls it. A --cluster among the arguments replaces this one.
exec clusterrates run --cluster allocation "$@"
