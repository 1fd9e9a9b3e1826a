"""Making this device plan as a GPU does, and reaching every size-dependent path with small arrays."""

from contextlib import contextmanager

import pytest

from vkarray import caches, thresholds
from vkarray.device import default_device

USUAL = {name: value for name, value in vars(thresholds).items() if name.isupper()}
SHRUNK = {
    "PENDING_WEIGHT": 12, "LONG_REDUCTION": 600, "LARGE_RESULT": 600, "WORTH_A_DISPATCH": 64, "WORTH_INLINING": 16,
    "KERNEL_LENGTH": 600, "PLANS_PER_TEMPLATE": 1, "CALLS_PER_TEMPLATE": 1,
    "VECTORISED": 16, "WORTH_BATCHING": 64, "WORTH_REPEATING": 256, "BUSY_THREADS": 256, "BUSY_SOFTWARE_THREADS": 64,
    "LONGEST_ROUNDED_RUN": 8, "LONGEST_EXACT_RUN": 32, "LONGEST_RESIDENT_RUN": 3,
    "NARROW_INDICES": 0, "LONGEST_DISPATCH": 1 << 16, "UNTRIED_SUBMISSION": 1 << 14, "SUBMISSION_SECONDS": 1e-3,
    "BUSY_GROUPS": 2, "TILES_PER_PART": 1, "TILES_PER_ROW": 2, "SHORTEST_WALK": 4, "SCAN_FAN": 3,
    "SEQUENTIAL_PRODUCT": 12,
    "RADIX_PARTS": 5, "SOFTWARE_RADIX_PARTS": 3, "LONGEST_RADIX_PART": 2, "SHORTEST_SELECTED": 8,
    "SHORTEST_NARROWED": 4, "LONGEST_SELECTED_ALONE": 100, "WORTH_A_TRIAL": 64, "WORTH_A_TABLE": 8,
    "COUNTING_TURNS": 1, "SELECTING_TURNS": 1, "COMPARED_ROWS": 20, "RANKED_ROWS": 300,
    "MOST_WINDOWS": 0, "BUCKETED_TERMS": 500, "CACHED_BYTES": 256, "PLACES_PER_ROW": 1,
    "FEW_PLACES": 16, "MANY_NEEDLES": 32,
    "FEW_RESULTS": 9, "MANY_RESULTS": 64, "SMALL_PRODUCT": 512, "LONGEST_INNER_PART": 64, "SHORTEST_INNER_PART": 16,
    "SHORTEST_COOPERATIVE_PART": 32, "BUSY_TILES": 2, "TILED_TAPS": 2, "TILED_RESULTS": 8, "TILED_TERMS": 64,
    "MIRRORED_SIDE": 12, "WALKED_COLUMNS": 2, "SHORT_SPARSE_ROW": 3, "SORTED_WINDOW": 8,
    "SLIDING_TAPS": 4, "TRANSFORMED_TERMS": 64, "TRANSFORMED_TAPS": 8, "TRANSFORMED_WINDOW": 6, "SHORTEST_BLOCK": 16,
    "BUSY_CHUNKS": 64, "SHORTEST_CHUNK": 8, "LONGEST_RECURSION": 64,
    "NARROW_SUBSTITUTION": 2, "WIDE_SUBSTITUTION": 16, "TRIDIAGONAL_THREADS": 4,
    "SUMMED_LENGTH": 4, "SUMMED_TERMS": 256, "SUMMED_ROUGH_LENGTH": 4,
    "UNROLLED_STACK": 4, "LARGEST_UNBLOCKED": 40, "RESIDENT_PANEL": 4, "TALLEST_PANEL": 128, "SHORTEST_SLAB": 64,
    "THREAD_PER_EIGENPROBLEM": 4, "EIGENPROBLEM_ITERATIONS": 1000,
    "CONDENSED_BY_ONE_GROUP": 20,
    "SMALL_JOIN": 64, "PAIRED_NORMALS": 16,
}  # fmt: skip


@contextmanager
def tuned(*, gpu=True, shrunk=()):
    """`gpu` forces a GPU's tilings on a software device. `shrunk` names the thresholds to lower."""
    with pytest.MonkeyPatch.context() as patch:
        if gpu:
            patch.setattr(default_device(), "software", False)
        for name in shrunk:
            patch.setattr(thresholds, name, SHRUNK[name])
        caches.clear()
        try:
            yield
        finally:
            caches.clear()
