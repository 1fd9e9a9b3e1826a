"""The fallback door, through which NumPy computes a result in the device's stead."""
