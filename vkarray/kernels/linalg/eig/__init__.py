"""Eigenvalues and eigenvectors of general matrices, in double precision. `decompose.py` lists the stages."""
