"""From a config and its files to a checked survey. Every input error is raised here, before any cluster starts."""
