"""Matrix products and their relatives. Operands are small whole numbers, so any order of summation is exact."""

import dataclasses
import operator
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from support import DTYPES, agree, assert_same, run_python, sample

import vkarray as vk
from spirv import Target
from spirv.matrices import MatrixUnit
from spirv.spec import ExecutionMode
from vkarray import caches, thresholds
from vkarray.device import default_device
from vkarray.kernels.common.launch import Launcher
from vkarray.kernels.common.walks import Strided
from vkarray.kernels.matmul import products as matmul
from vkarray.kernels.matmul import tiles as matmul_tiles
from vkarray.layout.views import dense

NVIDIA_UNIT = MatrixUnit(16, 16, 16, 32, (ExecutionMode.DenormPreserve, ExecutionMode.RoundingModeRTE))


@pytest.fixture
def force(monkeypatch):
    """Sets the tile and the length of a part. No plan that was made before or during the test outlives it."""

    def use(tile, part_length):
        monkeypatch.setattr(matmul, "choose_tile", lambda *_: (tile, part_length))

    caches.clear()
    yield use
    caches.clear()


@pytest.fixture
def small_matrix_tile():
    unit = default_device().adapter.matrix_unit
    if not unit:
        pytest.skip("the device has no cooperative matrices")
    n = 2 * unit.rows
    sizes = {"rows": 2 * n, "columns": 2 * n, "depth": n, "team_rows": n, "team_columns": n}
    return matmul_tiles.MATRIX_TILES[0]._replace(unit=unit, **sizes)


def whole(dtype, *shapes):
    return [sample(dtype, shape, i).round() if np.dtype(dtype).kind in "fc" else sample(dtype, shape, i)
            for i, shape in enumerate(shapes)]  # fmt: skip


def exact(program, *inputs, **options):
    """As `agree`, but for the signs of zeros, which depend on how BLAS starts its sums."""
    agree(program, *inputs, close=1e-9, **options)


@pytest.mark.parametrize("dtype", DTYPES)
def test_matmul_has_a_tiled_and_a_fused_form_for_every_dtype(dtype):
    a, b = whole(dtype, (2, 37, 19), (2, 19, 41))
    if dtype == "?":
        a &= sample("f4", a.shape) > 3  # Else every result is true.
    exact(lambda a, b: (a @ b, a @ b[0, :, 0]), a, b)


def test_matmul_reads_views_and_broadcast_batches(storage):
    def program(a, b):
        return a @ b, a[0, :, ::-1] @ b[::-1], b.mT @ a.mT, a[:, :, 1:, ::2] @ b[1, ::2, 3:], a[..., :3] @ b[:, :3]

    exact(program, *whole("f4", (2, 1, 33, 20), (3, 20, 17)), storage=storage)


@pytest.mark.parametrize("inner", [72, 68, 71])
def test_larger_products_load_vectors_in_either_order(inner):
    exact(lambda a, b: (a @ b.T, a.T[:64] @ b), *whole("f4", (68, inner), (68, inner)))


@pytest.mark.parametrize(
    ("dtype", "number"), [("f4", 0), ("f4", 1), ("f8", 0), ("f8", 1), ("f8", 2), ("c16", 0), ("c16", 1)]
)
def test_the_tiles_meant_for_gpus_give_the_same_products(force, dtype, number):
    size = np.dtype(dtype).itemsize
    tile = matmul_tiles.TILES[size][number]
    while tile.shared_bytes(size) > vk.empty(0).device.limits.shared_bytes:
        tile = tile._replace(stages=1) if tile.stages > 1 else tile._replace(rows=tile.rows // 2)
    force(tile, 4 * tile.depth)
    exact(operator.matmul, *whole(dtype, (9 * tile.rows + 3, 80), (80, tile.columns + 4)))


def test_two_stages_of_shared_memory_give_the_same_product(force):
    force(matmul_tiles.TILES[4][-1]._replace(stages=2), 40)
    exact(operator.matmul, *whole("f4", (37, 101), (101, 41)))


@pytest.mark.parametrize(("dtype", "rows", "storage"), [("f8", 32, "buffer"), ("c16", 16, "texture")])
def test_a_matrix_times_its_transpose_mirrors_half_its_tiles(force, monkeypatch, storage, dtype, rows):
    monkeypatch.setattr(thresholds, "MIRRORED_SIDE", 9)
    tile = matmul_tiles.TILES[np.dtype(dtype).itemsize][-1]
    force(tile._replace(rows=rows, team_rows=rows // 8), 48 if dtype == "f8" else 24)
    for side in 9, 2 * rows, 2 * rows + 1, 4 * rows - 1:
        exact(lambda a: (a @ a.mT, a[:1] @ a[1:].mT), *whole(dtype, (2, side, 43)), storage=storage)


def test_a_chosen_tile_fits_the_smallest_device():
    device = vk.empty(0).device
    limits = dataclasses.replace(device.limits, group_size=128, shared_bytes=16384)
    small = SimpleNamespace(software=False, limits=limits, adapter=SimpleNamespace(target=Target()))
    for size, unit in [(4, NVIDIA_UNIT), (4, None), (8, None), (16, None)]:
        tile, _ = matmul_tiles.choose_tile(
            small, np.dtype("c16" if size == 16 else f"f{size}"), unit, 1, 4096, 4096, 4096
        )
        assert tile.threads <= 128
        assert tile.shared_bytes(size) <= 16384


@pytest.mark.parametrize(
    ("shape", "order", "part_length"),
    [((72, 96, 80), "C", 96), ((72, 104, 80), "F", 64), ((71, 99, 77), "C", 128)],
    ids=["whole steps", "column-major in two parts", "unaligned"],
)
def test_matrix_units_give_the_same_products(force, small_matrix_tile, shape, order, part_length):
    force(small_matrix_tile, part_length)
    a, b = (np.array(x, order=order) for x in whole("f2", (2, *shape[:2]), shape[1:]))
    a[0, -1, -1] = np.inf  # Reads past an edge repeat this one.
    exact(operator.matmul, a[0] if order == "F" else a, b)


def test_matrix_units_sum_in_float32_and_round_to_nearest(force, small_matrix_tile):
    force(small_matrix_tile, 1024)
    a, b = (abs(x) + 1 for x in whole("f2", (32, 1024), (1024, 32)))
    assert_same(vk.asarray(a) @ vk.asarray(b), (a.astype("f4") @ b.astype("f4")).astype("f2"))


def test_matrix_units_can_be_disabled():
    code = """
        import vkarray as vk
        assert vk.empty(0).device.adapter.matrix_unit is None
    """
    run_python(code, VKARRAY_DISABLE="cooperative_matrix")


@pytest.mark.parametrize("tile", matmul_tiles.MATRIX_TILES)
def test_code_for_matrix_units_is_valid(force, tile):
    probe = subprocess.run(
        ["spirv-as", "-o", "-", "-"], input=b"OpCapability CooperativeMatrixKHR", capture_output=True
    )
    if probe.returncode:
        pytest.skip("spirv-val is older than cooperative matrices")

    class Validator:
        adapter, limits, software = default_device().adapter, default_device().limits, False
        pipelines = property(lambda self: self)

        def get(self, key, images, generate, name):
            subprocess.run(["spirv-val", "--target-env", "vulkan1.3", "-"], input=generate(), check=True)

    force(tile._replace(unit=NVIDIA_UNIT), 512)
    for views in [dense((512, 512))] * 2, [dense((511, 999), (1, 0)), dense((999, 511), (1, 0))]:
        launcher = Launcher(Validator())
        matmul.partial_products(launcher, *(Strided(0, np.dtype("f2"), view) for view in views))
        assert len(launcher.launches) == 1


def test_wide_indices_give_the_same_product(monkeypatch, force):
    monkeypatch.setattr(thresholds, "NARROW_INDICES", 0)
    exact(lambda a, b: a[::-1, ::-1] @ b, *whole("f4", (2, 37, 19), (2, 19, 41)))


def test_a_tall_product_reads_a_transposed_operand_from_a_dense_copy():
    a, b = whole("f4", (180_001, 3), (24, 3))
    x, y = vk.asarray(a), vk.asarray(b)
    with vk.profile() as profile:
        assert_same(x @ y.T, a @ b.T, close=1e-9)
    assert profile.dispatches == 2


def test_a_very_long_inner_axis_is_covered():
    exact(lambda a, b: (a @ b, a[:2] @ b[:, :3], a[0] @ a[1]), *whole("f4", (9, 140_003), (140_003, 10)))


def test_products_repeat_bit_for_bit():
    a, b = vk.asarray(sample("f4", (9, 140_003))), vk.asarray(sample("f4", (140_003, 10), 1))
    assert_same(a @ b, np.asarray(a @ b))
    x, y = np.asarray(a, "f8"), np.asarray(b, "f8")
    # Terms of random sign leave far less than one rounding of their absolute sum, as the axis is summed in parts.
    assert_same(a @ b, (x @ y).astype("f4"), close=0.025, terms=abs(x) @ abs(y))


def test_float16_accumulates_in_float32():
    exact(lambda a: (a @ a.T, a @ a[0]), np.ones((10, 5000), "f2"))


def test_infinities_stay_in_their_own_rows_and_columns():
    a, b = whole("f4", (37, 19), (19, 41))
    a[-1, -1], b[-1, -1], b[3, 0] = np.inf, -np.inf, np.nan
    exact(operator.matmul, a, b)


@pytest.mark.parametrize(
    "shapes",
    [
        [(5,), (5,)], [(5,), (2, 5, 3)], [(2, 3, 5), (5,)], [(5, 0), (0, 7)], [(0, 3), (3, 2)], [(0,), (0,)],
        [(0, 2, 3), (3, 2)], [(), (3,)], [(3,), (4,)], [(2, 1), (3, 2)], [(2, 2, 2), (3, 2, 2)],
    ],
)  # fmt: skip
def test_matmul_has_numpys_shapes_and_errors(shapes, storage):
    exact(operator.matmul, *whole("f4", *shapes), storage=storage)


def test_results_are_in_c_order():
    exact(lambda a: (a.T @ a.T).flags.c_contiguous, *whole("f4", (3, 3)))


@pytest.mark.parametrize(
    "program",
    [
        lambda a, b: np.matmul(a, b, out=a),
        lambda a, b: np.matmul(a[0], b[0], out=a),
        lambda a, b: np.matmul(a, b[..., :1], out=a),
        lambda a, b: np.matmul(a, b, out=a.astype("i4")),
        lambda a, b: np.matmul(a, b, dtype="f8"),
        lambda a, b: np.matmul(a.astype("i1"), b.astype("u2")),
        lambda a, b: np.matmul(a, b, axes=[(0, 1), (1, 2), (2, 0)]),
        lambda a, b: np.matmul(a, b, axes=[(0, 1), (1,), (2, 0)]),
        lambda a, b: np.matmul(a, b, axis=0),
        lambda a, b: operator.imatmul(a, b),
        lambda a, b: np.ones((2, 3), "f4") @ b,
        lambda a, b: np.vecdot(a * 1j, b),
        lambda a, b: np.vecdot(a, b[0], axis=-2, keepdims=True),
        lambda a, b: np.vecdot(a, b[..., :1]),
        lambda a, b: (np.matvec(a, b[0]), np.vecmat(a[0] * 1j, b)),
        lambda a, b: (np.dot(a, b), np.dot(a, b[0, 0]), np.dot(a[0, 0], b), np.dot(a[0, 0], b[0, 0]), a.dot(2.0)),
        lambda a, b: np.dot(a[0], b[0], out=b[1]),
        lambda a, b: np.dot(a[0], b[0], out=b[1].T),
        lambda a, b: np.dot(a, b[:, :2]),
        lambda a, b: (np.inner(a, b[0]), np.inner(a, 2)),
        lambda a, b: (np.vdot(a * 1j, b.T), np.vdot(a[0], b[0].ravel())),
        lambda a, b: np.vdot(a, b[0]),
        lambda a, b: (np.outer(a.T, b[0]), np.kron(a[:2], b[0, :, :2]), np.kron(a[0, 0, 0], b[0, 0, 0])),
        lambda a, b: [np.tensordot(a, b, axes) for axes in (0, 1, 2, 3, (0, -1), ([2, 0, 1], [0, 1, 2]))],
        lambda a, b: np.tensordot(a[:0], b[:, :0], ([0, 2], [1, 0])),
        lambda a, b: np.tensordot(a, b, ([0, 0], [0, 1])),
        lambda a, b: np.tensordot(a, b[:1], ([0], [0])),
    ],
)
def test_keywords_and_relatives_follow_numpy(program, storage):
    exact(program, *whole("f4", (3, 3, 3), (3, 3, 3)), storage=storage)
