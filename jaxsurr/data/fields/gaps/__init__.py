"""Cells that have no value: masked, or filled from the modes."""
