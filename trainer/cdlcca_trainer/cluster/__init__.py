"""Runs the fit's blocks on a Dask cluster. Only this package imports Dask."""
