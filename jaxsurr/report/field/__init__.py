"""The chapters about field models and about the modes of a record."""
