"""Where to place taps, and the field from their readings."""
