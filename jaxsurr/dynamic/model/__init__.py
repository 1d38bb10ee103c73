"""What `fit_dynamic` returns: delays, filters and networks, and what is asked of them."""
