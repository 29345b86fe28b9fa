"""Topologies, the graph that they are compiled into, and the kernels that run on it."""
