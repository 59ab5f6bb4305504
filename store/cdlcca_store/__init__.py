"""Ratings, items, jobs and the model registry, on SQLite or PostgreSQL."""
