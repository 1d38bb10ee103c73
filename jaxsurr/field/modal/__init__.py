"""The frequencies of one record: DMD and spectra."""
