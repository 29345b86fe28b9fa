"""The hwr command: a thin module a command group."""
