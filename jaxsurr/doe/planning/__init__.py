"""Choosing the runs: limits, constraints and space-filling designs."""
