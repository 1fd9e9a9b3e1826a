"""The bit generators of NumPy, and the steps of its samplers that are not elementwise."""
