"""Sorting, selecting by rank, and searching what is sorted."""
