"""Training: GMM re-estimation, tying, and the network trainer. The only place that needs torch."""
