"""Mathematical functions that are more than a call of a ufunc. Ufuncs are defined in `kernels/ops/`."""
