"""Backups: a whole deployment in one file, and back."""

from cdlcca_store.backup.archive import back_up, restore

__all__ = ["back_up", "restore"]
