"""Derives the constants in `spirv/math/tables/`.

A family of functions is a module here, listed in `__main__.FAMILIES`, whose `constants(format)` yields what the
generated module of the same name holds for that format.
"""
