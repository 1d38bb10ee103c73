"""The families of response model. They differ only in how they find the one fitted form."""
