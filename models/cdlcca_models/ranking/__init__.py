"""The terms' decoders, compiled for the exact top k."""
