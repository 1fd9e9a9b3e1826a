"""Timings beside NumPy, CuPy and JAX. Run the modules with `python -m benchmarks.<name>`."""
