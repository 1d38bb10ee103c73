"""Checking the arguments of `calibrate`, and putting them in the models' terms."""
