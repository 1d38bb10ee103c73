"""The chapter about a response model or a comparison, and its plots."""
