"""From ratings in memory to a measured model. Start at `fit.fit`."""
