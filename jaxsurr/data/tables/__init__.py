"""Tables: reading, writing, and the checks on their rows and columns."""
