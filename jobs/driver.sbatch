#!/usr/bin/env bash
# The driver as a small batch job, which submits the workers' jobs. Its walltime must cover their wait in the queue.
# With clusterrates on the PATH:
#     sbatch --mem=4G jobs/driver.sbatch CONFIG --out DIR [--cluster PROFILE] [--workers N]
# Memory is asked for there, by --mem or --mem-per-cpu: sbatch refuses either if the script has the other.
#SBATCH --job-name=clusterrates-driver
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --time=08:00:00
#SBATCH --output=clusterrates-%j.log
#SBATCH --open-mode=append
# A minute's warning of the walltime, in which the driver cancels its workers' jobs.
#SBATCH --signal=B:TERM@60

# With exec, SLURM's signals reach the driver. A --cluster among the arguments replaces this one.
exec clusterrates run --cluster slurm "$@"
