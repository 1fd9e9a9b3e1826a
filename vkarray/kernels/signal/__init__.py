"""Recursive filters, and finite filters that change the rate of a signal."""
