"""Forces and moments of a field on a surface."""
