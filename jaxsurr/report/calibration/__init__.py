"""The chapters about calibrated maps and trade-offs, and their plots."""
