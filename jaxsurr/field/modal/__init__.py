"""The frequencies of one record: DMD, spectra and SPOD."""
