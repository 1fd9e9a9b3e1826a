"""A runner for the tests that ship inside the installed SciPy, with its functions replaced by those of vkarray."""
