"""Generated kernels on disk."""

import os
from concurrent.futures import ThreadPoolExecutor

from support import run_python

from vkarray.device import disk_cache

PROGRAM = """
import numpy as np, vkarray as vk
with vk.profile() as counts:
    assert (vk.arange(4.0) * 2).tolist() == [0, 2, 4, 6] and int(vk.arange(40).sum()) == 780
    assert np.cumsum(vk.asarray([1, 2])).tolist() == [1, 3]
print(counts.compiles)
"""


def compiles(directory, **environment):
    return int(run_python(PROGRAM, VKARRAY_CACHE_DIR=str(directory), **environment).stdout)


def test_processes_fill_it_together_and_damaged_files_are_made_again(tmp_path):
    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(compiles, [tmp_path] * 3)) >= 3
    assert compiles(tmp_path) == 0
    first, second, third = sorted(tmp_path.glob("*/*"))
    third.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(second.read_bytes()[:-8] + b"nonsense")
    assert compiles(tmp_path) == 3
    assert compiles(tmp_path) == 0
    assert compiles(tmp_path, VKARRAY_DISABLE="high_limits") == 3  # Another device's kernels are not these.


def test_kernels_of_the_first_release_are_not_reused(tmp_path):
    assert compiles(tmp_path) == 3
    (folder,) = tmp_path.iterdir()
    folder.rename(tmp_path / "8eba6589809166fa")  # Where that release kept them.
    assert compiles(tmp_path) == 3


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache") == 3


def test_the_oldest_kernels_go_when_it_is_full(tmp_path, monkeypatch):
    monkeypatch.setenv("VKARRAY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 250)
    names = [f"{'a' * 16}/old.kernel", "mine/old.kernel", f"{'a' * 16}/newer.kernel", f"{'b' * 16}/new.kernel"]
    for age, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (age, age))
    disk_cache._prune()
    assert [(tmp_path / name).exists() for name in names] == [False, True, True, True]
