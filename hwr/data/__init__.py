"""Data directories, and the Kaldi archives in them."""
