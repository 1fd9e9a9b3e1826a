"""The `vkarray` command."""

from __future__ import annotations

import argparse
import platform
import sys
from collections.abc import Sequence

import numpy as np

from .. import settings
from .._version import __version__
from ..device import default_device, list_adapters
from ..errors import DeviceError
from .run import add_arguments


def info(args: argparse.Namespace) -> int:
    print(f"vkarray {__version__}, NumPy {np.__version__}, Python {platform.python_version()}, {platform.platform()}")
    for adapter in list_adapters():
        limits = adapter.limits
        print(f"\ndevice {adapter.index}: {adapter.name} ({adapter.kind})")
        print(f"  driver    {adapter.driver}")
        print(f"  memory    {limits.heap_bytes / 2**30:.1f} GiB")
        print(f"  float64   {'native' if adapter.float64 else 'in software: the same answers, more slowly'}")
        print(f"  textures  {limits.image_side} x {limits.image_side} texels, {limits.image_layers} layers")
        if adapter.missing:
            print(f"  unusable  it lacks {', '.join(adapter.missing)}")
    print(f"\nusing device {default_device().adapter.index}")
    print(f"storage {settings.storage()}, fallback {settings.fallback()}, kernels cached in {settings.cache_dir()}")
    if not args.check:
        return 0
    from . import self_test

    return self_test.report()


def main(argv: Sequence[str] | None = None) -> int:
    description = "Run ordinary NumPy code on any Vulkan GPU."
    parser = argparse.ArgumentParser(prog="vkarray", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="command")
    listing = commands.add_parser("info", help="list the Vulkan devices and the settings")
    listing.add_argument("--check", action="store_true", help="also test the device against NumPy, for a bug report")
    listing.set_defaults(command=info)
    add_arguments(commands.add_parser("run", help="run a NumPy script on the device, unedited", allow_abbrev=False))
    args = parser.parse_args(argv)
    try:
        return int(args.command(args))
    except DeviceError as error:
        print(f"vkarray: {error}", file=sys.stderr)
        return 1
