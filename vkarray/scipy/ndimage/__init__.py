"""Filters, morphology, interpolation and measurements, as in `scipy.ndimage`."""

from ..serving import other_names as _other_names
from .binary_morphology import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_fill_holes,
    binary_hit_or_miss,
    binary_opening,
    binary_propagation,
)
from .components import label
from .correlation import convolve, convolve1d, correlate, correlate1d, uniform_filter, uniform_filter1d
from .derivatives import (
    gaussian_filter,
    gaussian_filter1d,
    gaussian_gradient_magnitude,
    gaussian_laplace,
    generic_gradient_magnitude,
    generic_laplace,
    laplace,
    prewitt,
    sobel,
)
from .distance_transform import distance_transform_edt
from .grey_morphology import (
    black_tophat,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    morphological_gradient,
    morphological_laplace,
    white_tophat,
)
from .measurements import (
    center_of_mass,
    extrema,
    maximum,
    maximum_position,
    mean,
    minimum,
    minimum_position,
    standard_deviation,
    sum,
    sum_labels,
    variance,
)
from .rank_filters import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    percentile_filter,
    rank_filter,
)
from .splines import spline_filter, spline_filter1d
from .structures import generate_binary_structure, iterate_structure
from .transforms import affine_transform, map_coordinates, rotate, shift, zoom

__all__ = [
    "affine_transform", "binary_closing", "binary_dilation", "binary_erosion", "binary_fill_holes",
    "binary_hit_or_miss", "binary_opening", "binary_propagation", "black_tophat", "center_of_mass", "convolve",
    "convolve1d", "correlate", "correlate1d", "distance_transform_edt", "extrema", "gaussian_filter",
    "gaussian_filter1d", "gaussian_gradient_magnitude", "gaussian_laplace", "generate_binary_structure",
    "generic_gradient_magnitude", "generic_laplace", "grey_closing", "grey_dilation", "grey_erosion", "grey_opening",
    "iterate_structure", "label", "laplace", "map_coordinates", "maximum", "maximum_filter", "maximum_filter1d",
    "maximum_position", "mean", "median_filter", "minimum", "minimum_filter", "minimum_filter1d", "minimum_position",
    "morphological_gradient", "morphological_laplace", "percentile_filter", "prewitt", "rank_filter", "rotate", "shift",
    "sobel", "spline_filter", "spline_filter1d", "standard_deviation", "sum", "sum_labels", "uniform_filter",
    "uniform_filter1d", "variance", "white_tophat", "zoom",
]  # fmt: skip

__getattr__ = _other_names("ndimage")
