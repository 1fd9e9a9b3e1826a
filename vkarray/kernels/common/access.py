"""Reading and writing elements in buffers and in textures."""

from __future__ import annotations

from collections.abc import Sequence

from spirv import U8, U16, U32, U64, Kernel, Pointer, Value, compose, vector

from .elements import DType, Element, decode, encode, word_count


class Buffer:
    """Elements at a device address, which is aligned to 16 bytes. Offsets count elements and are not checked."""

    def __init__(self, address: Value, dtype: DType) -> None:
        self.address, self.dtype = address, dtype

    def __getitem__(self, offset: Value | int) -> Element:
        return self.load_run(offset, 1)[0]

    def __setitem__(self, offset: Value | int, x: Element) -> None:
        self.store_run(offset, [x])

    def shifted(self, offset: Value) -> Buffer:
        """The elements from `offset` on. Small offsets into them need no arithmetic on 64-bit addresses."""
        return Buffer(self.address + offset.to(U64) * self.dtype.itemsize, self.dtype)

    def load_run(self, offset: Value | int, count: int) -> list[Element]:
        """`count` neighbours in as few accesses as possible. It is a power of two, and divides `offset`."""
        pieces = [pointer.load() for pointer in self._pointers(offset, count)]
        words = [piece[i].to(U32) for piece in pieces for i in range(piece.type.components)]
        size = self.dtype.itemsize
        if size < 4:
            return [decode([words[i * size // 4] >> 8 * (i * size % 4)], self.dtype) for i in range(count)]
        return [decode(words[i : i + size // 4], self.dtype) for i in range(0, len(words), size // 4)]

    def store_run(self, offset: Value | int, run: Sequence[Element]) -> None:
        size, words = self.dtype.itemsize, list[Value]()
        for i, x in enumerate(run):
            if i * size % 4:
                words[-1] |= encode(x, self.dtype)[0] << 8 * (i * size % 4)
            else:
                words += encode(x, self.dtype)
        for i, pointer in enumerate(self._pointers(offset, len(run))):
            pointer.store(compose(words[4 * i : 4 * i + 4]).to(pointer.type))

    def _pointers(self, offset: Value | int, count: int) -> list[Pointer]:
        size, nbytes = self.dtype.itemsize, count * self.dtype.itemsize
        start = self.address + (offset.to(U64) * size if isinstance(offset, Value) else offset * size)
        type = U8 if nbytes == 1 else U16 if nbytes == 2 else vector(U32, min(nbytes // 4, 4))
        return [start.k.at(start + i if i else start, type) for i in range(0, nbytes, 16)]


class Texture:
    """Elements in an image. A quad is the four channels that share a texel: one layer, or one per word."""

    def __init__(self, k: Kernel, dtype: DType, *, written: bool) -> None:
        self.dtype, self._words = dtype, word_count(dtype)
        self._image = k.image(min(32, 8 * dtype.itemsize), written=written)

    def read(self, x: Value, y: Value, quad: Value) -> list[Value]:
        """The texels of a quad, for `component`."""
        return [self._image.read(x, y, quad * self._words + word) for word in range(self._words)]

    def component(self, texels: Sequence[Value], component: Value | int) -> Element:
        return decode([texel[component] for texel in texels], self.dtype)

    def write(self, x: Value, y: Value, quad: Value, components: Sequence[Element]) -> None:
        """Write a whole quad; components that are not given become zero."""
        for word, bits in enumerate(zip(*(encode(component, self.dtype) for component in components))):
            self._image.write(x, y, quad * self._words + word, [*bits, 0, 0, 0][:4])
