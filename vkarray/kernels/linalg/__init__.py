"""Kernels that factor matrices and solve with the factors."""
