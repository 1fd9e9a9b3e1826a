"""Sorting, searching and counting, and the set routines that rest on them."""
