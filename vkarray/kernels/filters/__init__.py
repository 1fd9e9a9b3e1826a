"""Filters that fold a window of neighbours into each element, in any number of dimensions."""
