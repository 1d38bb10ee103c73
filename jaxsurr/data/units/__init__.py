"""Units: their spellings, where a table states them, and conversions through Pint."""
