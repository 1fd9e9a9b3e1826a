"""Running one program on SciPy and on `vkarray.scipy`."""

import scipy
from support import agree

import vkarray as vk
import vkarray.scipy


def agree_with_scipy(program, *inputs, **options):
    """As `agree`, for a program whose first parameter is `scipy`, or `vkarray.scipy` for inputs on the device."""

    def run(*arrays):
        return program(vk.scipy if isinstance(arrays[0], vk.VkArray) else scipy, *arrays)

    agree(run, *inputs, **options)
