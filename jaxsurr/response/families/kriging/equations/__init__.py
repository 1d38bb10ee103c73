"""The linear algebra of Kriging: correlations, and the equations that they make."""
