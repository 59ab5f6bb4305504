"""The paper's solver, and its equation 4."""
