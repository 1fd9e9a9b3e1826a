"""Logic functions that are more than a call of a ufunc."""
