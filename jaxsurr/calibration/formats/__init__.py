"""Maps in files: DCM, workbooks and delimited text."""
