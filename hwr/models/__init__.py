"""Scorers, the model directory, and aligning and decoding with a model."""
