"""Which arrays are textures, and how their texels are laid out."""

import pickle

import numpy as np
import pytest
from support import DTYPES, assert_same, run_python, sample
from tuning import tuned

import vkarray as vk


def test_a_batch_never_shares_a_texel_and_padding_stays_zero():
    x = vk.asarray(np.repeat(np.float32([1, 2]), 3).reshape(2, 3, 1, 1))
    assert x.storage == "texture"
    assert vk.texels(x).reshape(2, 4).tolist() == [[1, 1, 1, 0], [2, 2, 2, 0]]
    a, b = np.asarray(np.exp(x))[:, 0, 0, 0]
    assert vk.texels(np.exp(x)).reshape(2, 4).tolist() == [[a, a, a, 0], [b, b, b, 0]]


def test_channels_run_along_components_and_then_layers():
    host = sample("i2", (2, 6, 3, 5))
    padded = np.pad(host, [(0, 0), (0, 2), (0, 0), (0, 0)]).reshape(4, 4, 3, 5)
    np.testing.assert_array_equal(vk.texels(vk.asarray(host)), padded.transpose(0, 2, 3, 1))


@pytest.mark.parametrize("dtype", DTYPES)
def test_copies_keep_every_bit(dtype, storage):
    size = np.dtype(dtype).itemsize
    noise = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 256, (2, 5, 3, 7 * size), np.uint8)
    x = vk.asarray(noise.view(dtype), storage=storage)
    assert np.asarray(x.copy()).tobytes() == noise.tobytes()


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ((2, 3, 8, 8), "f4", "texture"),
        ((6, 8, 8), "?", "texture"),
        ((2, 2, 8, 8), "f4", "buffer"),
        ((2, 5, 8, 8), "f4", "buffer"),
        ((2, 4, 8, 8), "f8", "buffer"),
        ((8, 8), "f4", "buffer"),
        ((4, 1, 1 << 17), "u1", "buffer"),
    ],
)
def test_auto_picks_textures_for_images_with_little_padding(shape, dtype, expected):
    assert vk.zeros(shape, dtype).storage == expected


def test_results_are_textures_if_they_suit_or_were_asked_for():
    chosen, asked = vk.ones((2, 4, 8, 8), "f4"), vk.ones((2, 4, 8, 8), "f4", storage="texture")
    assert [(chosen + 1).storage, chosen.sum((0, 1)).storage, chosen.astype("f8").storage] == [
        "texture",
        "buffer",
        "buffer",
    ]
    assert {asked.sum().storage, asked.astype("c16").storage} == {"texture"}


def test_the_variable_sets_the_default_storage():
    code = "import vkarray as vk; print(vk.ones(3).storage, vk.ones((4, 4, 4), 'f4').storage, vk.ones(1 << 20).storage)"
    assert run_python(code, VKARRAY_STORAGE="texture").stdout.split() == ["texture", "texture", "buffer"]
    assert run_python(code, VKARRAY_STORAGE="buffer").stdout.split() == ["buffer"] * 3


def test_bad_requests_name_their_cause():
    with pytest.raises(ValueError, match="storage='buffer'"):
        vk.zeros(1 << 20, storage="texture")
    with pytest.raises(ValueError, match="'image'"):
        vk.zeros(3, storage="image")
    with pytest.raises(ValueError, match="whole array"):
        vk.texels(vk.zeros((4, 4, 4), "f4")[1:])


def test_a_kernel_may_read_more_textures_than_the_device_can_bind():
    hosts = [sample("i4", (4, 2, 3), seed) for seed in range(40)]
    assert_same(sum(map(vk.asarray, hosts)), sum(hosts))


@pytest.mark.parametrize(("shape", "dtype"), [((1080, 1920, 3), "u1"), ((8000, 3, 3), "f4"), ((8, 4, 3, 2000), "i2")])
def test_a_large_array_with_a_short_side_is_a_buffer_that_still_has_texels(shape, dtype):
    host = sample(dtype, shape)
    x = vk.asarray(host)
    for result, expected in (x, host), (x + x, host + host), (pickle.loads(pickle.dumps(x)), host):
        assert result.storage == "buffer"
        np.testing.assert_array_equal(
            vk.texels(result), vk.texels(vk.asarray(expected, storage="texture")), strict=True
        )
    with pytest.raises(ValueError, match="storage"):
        vk.texels(vk.asarray(host, storage="buffer"))


def test_a_small_result_of_such_an_array_is_a_texture():
    assert (vk.asarray(sample("f4", (400, 300, 3)))[:4, :5] * 2).storage == "texture"


def test_an_image_that_the_driver_pads_much_is_a_buffer_whatever_came_before(monkeypatch):
    def in_tiles(extent):
        return extent._replace(height=-(-extent.height // 128) * 128, width=-(-extent.width // 128) * 128).nbytes

    x = vk.asarray(sample("f4", (4, 512, 512)))
    assert x.storage == "texture"
    monkeypatch.setattr(x.device.pool, "image_bytes", in_tiles)
    with tuned(shrunk=["CALLS_PER_TEMPLATE"]):
        for side in range(256, 64, -1):
            fits = 2 * (-(-side // 128) * 128) ** 2 <= 3 * side**2
            assert (x[:, :side, :side] + 1).storage == ("texture" if fits else "buffer"), side
