"""Workers on a SLURM cluster: as jobs of their own, or inside the allocation that the driver runs in."""
