"""The commands, each a thin layer over a call of the library."""
