"""Decoding data directories, scoring the answers, and calibrating confidences."""
