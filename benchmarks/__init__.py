"""Times cdlcca beside its peers, in one run, on synthetic ratings. `make bench` runs it."""
