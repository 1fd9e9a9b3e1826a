"""Generated SPIR-V on disk. Drivers keep their own caches of the machine code they make from it."""

from __future__ import annotations

import contextlib
import hashlib
import os
from functools import cache
from itertools import accumulate, count
from pathlib import Path

import spirv

from .. import settings
from .._version import __version__

_DIGEST = hashlib.sha256().digest_size
MOST_BYTES = 256 << 20
_STORES_BETWEEN_PRUNINGS = 4096
_stored = count()


@cache
def directory() -> Path:
    """One folder for each state of the source, since any edit may change what a key generates."""
    fingerprint = hashlib.sha256(__version__.encode())  # A frozen or zipped install has no source files.
    for package in (Path(spirv.__file__).parent, Path(__file__).parents[1]):
        for source in sorted(package.rglob("*.py")):
            fingerprint.update(source.read_bytes())
    return Path(settings.cache_dir(), fingerprint.hexdigest()[:16])


def _path(key: str) -> Path:
    return directory() / f"{hashlib.sha256(key.encode()).hexdigest()}.kernel"


def _seal(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def load(key: str) -> bytes | None:
    try:
        content = _path(key).read_bytes()
    except OSError:
        return None
    # A driver may crash on a damaged module.
    return content[_DIGEST:] if content[:_DIGEST] == _seal(key, content[_DIGEST:]) else None


def _prune() -> None:
    """Delete the oldest kernels, of any version, that exceed the cache's size. Other files are left alone."""
    files = [(path.stat(), path) for path in Path(settings.cache_dir()).glob(f"{'[0-9a-f]' * 16}/*.kernel")]
    files.sort(key=lambda file: -file[0].st_mtime)
    for total, (_, path) in zip(accumulate(status.st_size for status, _ in files), files):
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def store(key: str, code: bytes) -> None:
    path = _path(key)
    if next(_stored) % _STORES_BETWEEN_PRUNINGS == 0:
        with contextlib.suppress(OSError):  # Another process may be pruning too.
            _prune()
    with contextlib.suppress(OSError):  # Without a cache, kernels are merely generated again.
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(_seal(key, code) + code)
        partial.replace(path)
