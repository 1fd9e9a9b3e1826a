"""Generated constants, one module per family. Each maps F32 and F64 to its value; polynomials start at x**0."""
