"""A runner for the tests that ship inside the installed NumPy, with `np` bound to vkarray."""
