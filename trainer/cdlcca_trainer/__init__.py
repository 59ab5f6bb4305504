"""From the store to a published model: load, fit, measure, publish.

Start at `training.train`. Nothing is imported here, so that a worker waiting for jobs stays small.
"""
