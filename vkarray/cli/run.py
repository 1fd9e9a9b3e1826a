"""The arguments of `vkarray run`."""

from __future__ import annotations

import argparse
from functools import partial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] (script.py | -m module) [args ...]"
    parser.add_argument("-m", dest="module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("--profile", action="store_true", help="end with a table of the device's work by source line")
    parser.add_argument("--trace", metavar="FILE", help="write a timeline that ui.perfetto.dev opens")
    parser.add_argument("--threshold", metavar="N", type=int, help="put arrays of N or more elements on the device")
    parser.add_argument("--float32", action="store_true", help="compute large float64 arrays in single precision")
    parser.add_argument("--no-head-start", action="store_true", help="use the device from the first large array on")
    parser.add_argument("--sync-timers", action="store_true", help="make the script's clocks wait for the device")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script or module, and its own arguments")
    parser.set_defaults(command=partial(_run, parser))


def _run(parser: argparse.ArgumentParser, args: argparse.Namespace) -> int:
    from ..run.launch import launch

    command = args.script[1:] if args.script[:1] == ["--"] else args.script
    if not command:
        parser.error("name a script, or a module after -m")
    if args.threshold is not None and args.threshold < 2:
        parser.error(f"--threshold must be at least 2, not {args.threshold}")
    if args.trace and args.trace.endswith(".py"):
        parser.error(f"--trace would overwrite {args.trace}; give it a file name first, such as trace.json")
    try:
        # Opened now, so that a bad path costs no run and the script is free to change directory.
        trace = open(args.trace, "w", encoding="utf-8") if args.trace else None  # noqa: SIM115
    except OSError as error:
        parser.error(f"cannot write the trace to {args.trace}: {error.strerror}")
    if trace or args.profile:
        from .report import observe

        observe(profile=args.profile, trace=trace, timers_wait=args.sync_timers)
    if args.sync_timers:
        from ..run.timers import make_clocks_wait

        make_clocks_wait()
    options = {"threshold": args.threshold, "float32": args.float32, "head_start": not args.no_head_start}
    return launch(command, module=args.module, **options)
