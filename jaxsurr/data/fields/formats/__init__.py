"""One module for each file format, and the assembly of files into a time series."""
