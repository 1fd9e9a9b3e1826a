"""Finding a device, and what happens without one."""

import shutil
import sys
from subprocess import run

import numpy as np
import pytest
from support import ROOT, assert_same, run_python

import vkarray as vk
from vkarray.cli import main
from vkarray.device import default_device

FIRST_USE = """
import sys, vkarray as vk
assert "vulkan" not in sys.modules
try:
    vk.zeros(3)
except vk.DeviceError as error:
    print(error)
"""


def test_without_a_loader_import_works_and_first_use_says_what_to_install(tmp_path):
    (tmp_path / "vulkan.py").write_text("raise OSError('Cannot find Vulkan SDK version')")  # As the package does.
    said = run_python(f"import sys; sys.path.insert(0, {str(tmp_path)!r})" + FIRST_USE).stdout
    assert "loader was not found" in said
    assert "libvulkan1" in said


def test_without_a_driver_first_use_says_what_to_install(tmp_path):
    nowhere = str(tmp_path / "none.json")
    assert "mesa-vulkan-drivers" in run_python(FIRST_USE, VK_ICD_FILENAMES=nowhere, VK_DRIVER_FILES=nowhere).stdout


def test_a_device_below_the_minimum_is_refused_by_the_missing_feature():
    assert "lacks shaderInt64" in run_python(FIRST_USE, VKARRAY_DISABLE="shaderInt64").stdout


def test_a_device_that_is_not_there_is_refused_with_the_list():
    assert default_device().name in run_python(FIRST_USE, VKARRAY_DEVICE="abacus").stdout


def test_only_a_software_device_comes_with_a_warning():
    code = "import vkarray as vk; vk.ones(1); print(vk.ones(1).device.software)"
    done = run_python(code, VKARRAY_DEVICE="")
    assert done.stderr.count("found no GPU") == (done.stdout.strip() == "True")


def test_a_device_is_chosen_by_index_by_name_or_as_itself():
    device = default_device()
    for wanted in (device, device.adapter.index, device.name[1:6].upper()):
        assert vk.zeros(1, device=wanted).device is device
    assert device in vk.__array_namespace_info__().devices()
    with pytest.raises(ValueError, match="device must be"):
        vk.zeros(1, device=1.5)


def test_two_devices_in_one_process():
    # The one driver, opened a second time, is a device of its own with its own memory.
    code = """
    import dataclasses, numpy as np, pytest, vkarray as vk
    from vkarray.device import default_device, list_adapters
    list_adapters().append(dataclasses.replace(default_device().adapter, index=len(list_adapters())))
    here, there = vk.arange(5.0), vk.arange(5.0, device=len(list_adapters()) - 1)
    assert here.device != there.device and (there * 2).device == np.sort(there).device == there.device
    with pytest.raises(ValueError, match="different devices"):
        here + there
    vk.evaluate(here + 1, there + 1)
    assert (here.to_device(there.device) + there * np.ones(5)).tolist() == [0, 2, 4, 6, 8]
    """
    run_python(code)


def test_dlpack_goes_through_the_host():
    x = vk.arange(6.0).reshape(2, 3)
    assert x.__dlpack_device__() == (7, x.device.adapter.index)
    assert x.__dlpack_device__()[0].name == "VULKAN"
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), np.asarray(x))
    assert_same(vk.from_dlpack(np.arange(6)[::2]), np.arange(6)[::2])
    with pytest.raises(BufferError):
        x.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(BufferError):
        vk.from_dlpack(np.arange(3), copy=False)
    shared = vk.from_dlpack(x)
    x[0] = -1
    assert_same(shared, np.asarray(x))


def test_info_names_the_device_and_checks_it(capsys):
    assert main(["info", "--check"]) == 0
    said = capsys.readouterr().out
    assert default_device().adapter.driver in said
    assert "all checks passed" in said


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_outside_the_checkout(source, tmp_path):
    def call(*command):
        done = run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(ROOT, project, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    pip = sys.executable, "-m", "pip", "--quiet"
    if source == "wheel":
        call(*pip, "wheel", "--no-deps", "--no-build-isolation", project)
        (wanted,) = tmp_path.glob("vkarray-*-py3-none-any.whl")
    else:
        git = "git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.org"
        for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
            call(*git, *arguments)
        wanted = f"git+{project.as_uri()}"
    call(*pip, "install", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site, wanted)
    assert (site / "vkarray" / "py.typed").exists()
    code = "import spirv, vkarray as vk; print(spirv, vk, vk.ones(4).sum())"
    said = call(sys.executable, "-c", f"import sys; sys.path.insert(0, {str(site)!r}); {code}")
    assert said.count(str(site)) == 2
    assert said.endswith(" 4.0\n")
