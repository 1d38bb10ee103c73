"""Interpolation that follows features as they move, through space or in time."""
