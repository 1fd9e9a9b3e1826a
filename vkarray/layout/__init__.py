"""Pure functions about where elements are.

An *index* picks an element along each axis, an *offset* counts elements from the start of a base,
a *texel* is one point of an image, and a *component* is one of its four elements.
"""
