"""A domain's interactions as the mathematics sees them: their weighting, their biases and their samples."""
