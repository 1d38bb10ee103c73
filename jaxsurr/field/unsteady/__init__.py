"""The fluctuation about the mean: POD, the VAEs, and snapshots drawn from them."""
