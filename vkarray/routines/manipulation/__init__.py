"""Array manipulation."""
