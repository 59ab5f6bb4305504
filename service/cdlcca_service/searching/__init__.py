"""Finding items by what they are called."""
