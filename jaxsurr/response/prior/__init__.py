"""A few new rows on top of an earlier model, which is called the prior."""
