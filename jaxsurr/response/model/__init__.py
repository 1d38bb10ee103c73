"""A fitted response model: its formula, its boundary, its errors and how it is saved."""
