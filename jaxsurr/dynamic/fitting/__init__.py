"""Finding the delays, training the networks, and blending them on held-out stretches."""
