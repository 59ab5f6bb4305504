"""Brings the store's models, items and ratings to the `Recommender`, for the service and for the command."""
