"""Benchmarks of models with memory."""
