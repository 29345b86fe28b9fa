"""Text: its normal form, the units that spell it, and lexicons."""
