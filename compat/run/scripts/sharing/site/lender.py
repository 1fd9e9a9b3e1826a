"""A library that takes nothing but true ndarrays."""

import numpy as np


def strict(x):
    assert type(x) is np.ndarray, type(x)
    return x


def double_all(arrays):
    for x in arrays.values() if isinstance(arrays, dict) else arrays:
        strict(x)[...] *= 2


def append_sum(arrays):
    arrays.append(strict(arrays[0]) + strict(arrays[1]))


def fill(value, x):
    strict(x).fill(value)


def identity(x):
    return x


def call(f, *args):
    return strict(f(*args))


def flatten(x):
    x.shape = (-1,)


def freeze(x):
    x.flags.writeable = False


class Keeper:
    def __init__(self, x=None):
        self.x = x

    def __call__(self, x):
        self.x = strict(x)

    def bump(self):
        strict(self.x)[...] += 1

    def make(self, n):
        self.x = np.zeros(n)
        return self.x

    def __lshift__(self, x):
        self.x = np.asarray(x)
        return self

    def __setitem__(self, k, x):
        self.x = np.asarray(x)

    def fail(self, x):
        raise ValueError("refused")
