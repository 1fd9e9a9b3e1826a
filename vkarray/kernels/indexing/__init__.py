"""Kernels whose writes go where the data says: scatters, compaction and counts."""
