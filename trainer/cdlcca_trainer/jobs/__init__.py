"""Runs queued and scheduled work beside the service."""
