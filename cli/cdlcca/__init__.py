"""Recommend in one catalogue from what a person rated in another."""
