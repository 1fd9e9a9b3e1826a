"""Compile a spread of kernels with the compilers of GPUs that are not here. See docs/portability.md."""
