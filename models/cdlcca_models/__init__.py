"""The mathematics and the model file format: arrays in, arrays out."""
