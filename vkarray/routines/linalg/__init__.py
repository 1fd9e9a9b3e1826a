"""Linear algebra: `numpy.linalg`, and the products in `numpy` itself."""
