"""Kernel skeletons, the operations they apply, and the accessors through which they reach memory."""
