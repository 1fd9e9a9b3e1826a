"""Subscripts, and the indexing routines."""
