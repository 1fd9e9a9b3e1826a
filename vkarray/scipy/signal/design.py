"""The names in `scipy.signal` that design and analyse filters. They make small tables, and are SciPy's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ...caches import cached

TABLES = frozenset(
    """
    band_stop_obj bessel besselap buttap butter buttord cheb1ap cheb1ord cheb2ap cheb2ord cheby1 cheby2 ellip ellipap
    ellipord gammatone iircomb iirdesign iirfilter iirnotch iirpeak
    firls firwin firwin2 firwin_2d kaiser_atten kaiser_beta kaiserord minimum_phase remez savgol_coeffs
    bilinear bilinear_zpk cont2discrete lp2bp lp2bp_zpk lp2bs lp2bs_zpk lp2hp lp2hp_zpk lp2lp lp2lp_zpk
    abcd_normalize normalize sos2tf sos2zpk ss2tf ss2zpk tf2sos tf2ss tf2zpk zpk2sos zpk2ss zpk2tf
    invres invresz residue residuez unique_roots place_poles
    bode dbode dfreqresp findfreqs freqresp freqs freqs_zpk freqz freqz_sos freqz_zpk group_delay sosfreqz
    StateSpace TransferFunction ZerosPolesGain dlti lti dimpulse dstep impulse step
    lfilter_zi lfiltic sosfilt_zi
    check_COLA check_NOLA closest_STFT_dual_window get_window
    correlation_lags czt_points
    """.split()  # noqa: SIM905
)


def designed_once(design: Callable[..., NDArray[Any]]) -> Callable[..., NDArray[Any]]:
    """Keep a function's tables, unless an argument might change: a window can have a list or an array in its name."""
    kept = cached(64)(design)
    return lambda *args: (kept if _is_plain(args) else design)(*args)


def _is_plain(x: Any) -> bool:
    return all(map(_is_plain, x)) if isinstance(x, tuple) else isinstance(x, str | int | float)
