"""A fitted field surrogate: what it holds, and its methods by subject."""
