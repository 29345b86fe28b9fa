"""Pen strokes: their type, their file formats, and the way from strokes to features."""
