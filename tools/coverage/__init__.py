"""Which of the names that NumPy lets an array override run on the device, found out by calling them."""
