"""`vkarray run`: an unedited NumPy script, with its large arrays on the device.

`launch` starts the script as Python would. `imports` tells its own modules from installed ones, and `rewrite` points
their imports of NumPy at `namespace`. `placement` decides where each call on a large `array` runs, and a
`mirror` holds one on the host while loops work on it or anything shares its memory. The rewritten code calls `hooks`,
which ask `provenance` whether an array is passing to a library, and if so have `lending` give an ndarray for it.
`sites` learn which expressions are to run as `steps`, and `startup` gives NumPy the first work.
Under `--float32`, `narrowing` makes calls in single precision, and `precision` knows which arrays are held in it.
"""
