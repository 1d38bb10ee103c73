"""What fitting any family takes: scaling, folds, cross-validation and least squares."""
