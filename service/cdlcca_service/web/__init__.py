"""What every route shares: keys, limits, the checks of input, and the one shape of an error."""
