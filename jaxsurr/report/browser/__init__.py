"""Matplotlib figures as a browser shows them: panels with hover and zoom, or else a picture."""
