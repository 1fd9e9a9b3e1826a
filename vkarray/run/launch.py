"""Starting a script or a module as `python` does, and ending it as `python` does."""

from __future__ import annotations

import builtins
import gc
import os
import pkgutil
import re
import runpy
import sys
import warnings
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from .. import settings
from ..errors import DeviceError
from . import placement, precision, startup
from .imports import OwnFinder, compile_own, import_what_is_shadowed
from .tracebacks import PACKAGE, trim


def launch(
    command: list[str], *, module: bool = False, threshold: int | None = None, float32: bool = False,
    head_start: bool = True,
) -> int:  # fmt: skip
    """`command` is the script or module, and its arguments."""
    target = command[0]
    path = os.path.join(os.getcwd(), target)
    is_script = not module and pkgutil.get_importer(path) is None  # Otherwise a directory or a zip file.
    try:
        source = _read(path) if is_script else b""
    except OSError as error:
        print(f"vkarray: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        return 2
    directory = os.getcwd() if module else os.path.dirname(os.path.realpath(path)) if is_script else path
    sys.path[:] = installed = sys.path[0 if sys.flags.safe_path else 1 :]
    import_what_is_shadowed(directory)
    startup.begin(os.path.realpath(path), head_start=head_start and threshold is None and not float32)
    gc.freeze()  # Our modules stay to the end, so neither collections nor the exit need look at them.
    sys.path[:] = installed if sys.flags.safe_path and (module or is_script) else [directory, *installed]
    sys.argv[:] = ["-m" if module else target, *command[1:]]
    OwnFinder(directory, installed, target.partition(".")[0] if module else None).install()
    if threshold is not None:
        placement.threshold = threshold
    precision.enabled, settings.widens_transforms = float32, not float32
    prepare_process()
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    try:
        if is_script:
            vars(main).update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
            exec(compile_own(source, path), vars(main))
        else:  # The interpreter calls the same function.
            runpy._run_module_as_main(target if module else "__main__", module)  # type: ignore[attr-defined]
    except (SystemExit, DeviceError):
        raise
    except BaseException as error:
        _print_without_our_frames(error)
        raise
    return 0


def prepare_process() -> None:
    placement.prepare_for_forks()
    _show_warnings_at_the_caller()


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _print_without_our_frames(error: BaseException) -> None:
    """The interpreter still does the printing, so that it also picks the exit status."""
    trim()
    hook, frames = sys.excepthook, error.__traceback__
    sys.excepthook = lambda kind, value, _: hook(kind, value.with_traceback(frames), frames)


def _show_warnings_at_the_caller() -> None:
    """NumPy blames its caller, which may be a wrapper. Those warnings are issued again, once for each real caller."""
    show = warnings.showwarning

    def showwarning(message: Any, category: type[Warning], filename: str, *args: Any, **kwargs: Any) -> None:
        if not filename.startswith(PACKAGE):
            return show(message, category, filename, *args, **kwargs)
        frame: Any = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename != filename:
            frame = frame.f_back
        while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
            frame = frame.f_back
        module, registry = frame.f_globals.get("__name__"), frame.f_globals.setdefault("__warningregistry__", {})
        warnings.warn_explicit(message, category, frame.f_code.co_filename, frame.f_lineno, module, registry)

    warnings.showwarning = showwarning
    warnings.filterwarnings("always", module=re.escape(f"{__package__}."), append=True)
