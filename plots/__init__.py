"""Results JSON in, matplotlib figures out. Only `plots.results` works without matplotlib."""
