"""Turns a request into a response: reads the user's ratings, asks the recommender, and names the items."""
