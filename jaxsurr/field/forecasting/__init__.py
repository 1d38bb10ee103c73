"""Advancing a flow in time, and how far that can be trusted."""
