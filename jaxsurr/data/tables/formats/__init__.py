"""One module for each file format, and the parsing that text and workbooks share."""
