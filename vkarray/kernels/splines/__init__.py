"""B-splines on regular grids: their coefficients, and their values between the samples."""
