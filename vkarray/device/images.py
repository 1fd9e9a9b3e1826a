"""The images that hold textures, apart from their memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..caches import cached
from .api import Handle, create, ffi, lib, vk

_FORMATS = {8: vk.VK_FORMAT_R8G8B8A8_UINT, 16: vk.VK_FORMAT_R16G16B16A16_UINT, 32: vk.VK_FORMAT_R32G32B32A32_UINT}
_USAGE = vk.VK_IMAGE_USAGE_STORAGE_BIT | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT


class Extent(NamedTuple):
    """An image: bits in each of a texel's four components, and its size in texels."""

    bits: int
    layers: int
    height: int
    width: int

    @property
    def row_bytes(self) -> int:
        return self.width * self.bits // 2

    @property
    def nbytes(self) -> int:
        """Of its texels, end to end."""
        return self.layers * self.height * self.row_bytes

    def bands(self, most: int) -> Iterator[tuple[int, int]]:
        """The start and size of stretches of at most so many bytes. Each is whole layers, or rows of one layer."""
        layer = self.height * self.row_bytes
        whole, unit = (self.nbytes, layer) if layer <= most else (layer, self.row_bytes)
        step = most // unit * unit
        for first in range(0, self.nbytes, whole):
            for start in range(0, whole, step):
                yield first + start, min(step, whole - start)

    def region(self, start: int, size: int) -> Any:
        """One of the `bands`, as a copy to or from the start of a buffer."""
        (layer, row), rows = divmod(start // self.row_bytes, self.height), size // self.row_bytes
        layers = (vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, layer, max(1, rows // self.height))
        return ffi.new("VkBufferImageCopy*", (0, 0, 0, layers, (0, row, 0), (self.width, min(rows, self.height), 1)))


def create_image(device: Handle, extent: Extent) -> Handle:
    return create(
        "Image",
        device,
        imageType=vk.VK_IMAGE_TYPE_2D,
        format=_FORMATS[extent.bits],
        extent=(extent.width, extent.height, 1),
        mipLevels=1,
        arrayLayers=extent.layers,
        samples=vk.VK_SAMPLE_COUNT_1_BIT,
        usage=_USAGE,
    )


def create_view(device: Handle, image: Handle, extent: Extent) -> Handle:
    return create(
        "ImageView",
        device,
        image=image,
        viewType=vk.VK_IMAGE_VIEW_TYPE_2D_ARRAY,
        format=_FORMATS[extent.bits],
        subresourceRange=(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, extent.layers),
    )


@cached(1024)
def required_bytes(device: Handle, extent: Extent) -> int:
    """Drivers round an image up to whole tiles, of a size that no query tells."""
    image = create_image(device, extent)
    size: int = vk.vkGetImageMemoryRequirements(device, image).size
    lib.vkDestroyImage(device, image, ffi.NULL)
    return size
