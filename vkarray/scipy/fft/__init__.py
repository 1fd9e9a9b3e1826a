"""Fourier, cosine and sine transforms, as in `scipy.fft`. The module is a backend for `scipy.fft.set_backend`."""

from typing import Any as _Any

from ..serving import other_names as _other_names
from .backend import answer as _answer
from .dct_dst import dct, dctn, dst, dstn, idct, idctn, idst, idstn
from .fourier import (
    fft,
    fft2,
    fftn,
    hfft,
    hfft2,
    hfftn,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    ihfft2,
    ihfftn,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)  # fmt: skip
from .helpers import fftfreq, fftshift, ifftshift, next_fast_len, prev_fast_len, rfftfreq

__all__ = [
    "dct", "dctn", "dst", "dstn", "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "idct",
    "idctn", "idst", "idstn", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2",
    "irfftn", "next_fast_len", "prev_fast_len", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: _Any, args: tuple[_Any, ...], kwargs: dict[str, _Any]) -> _Any:
    return _answer(globals()[method.__name__], args, kwargs) if method.__name__ in __all__ else NotImplemented


# These only steer SciPy, so they are its own.
_SETTINGS = ("get_workers", "register_backend", "set_backend", "set_global_backend", "set_workers", "skip_backend")

__getattr__ = _other_names("fft", tables=_SETTINGS)
