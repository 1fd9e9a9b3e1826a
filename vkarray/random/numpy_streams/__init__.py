"""Draws on the device that continue the stream of one of NumPy's own generators, for `vkarray run`.

`sources` has a bit generator's raw output, `variates` makes numbers of it as NumPy does, and `drawing` joins pieces of
those into an array and answers for the generator's state.
"""
