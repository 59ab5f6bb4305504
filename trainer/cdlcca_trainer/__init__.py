"""From the store to a published model: load, fit, measure, publish."""
