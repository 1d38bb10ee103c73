"""Vectors from particle image velocimetry (PIV): their exports, flags and lattice."""
