"""Synthetic ratings and titles, for the demo, the tests and the benchmarks."""
