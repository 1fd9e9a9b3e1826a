"""Where a workload's time goes: each kernel by the device's clock, and the host's waits.

python -m benchmarks.kernel_times [--large] NAME ...
"""

import argparse
import statistics
from collections import defaultdict

from vkarray import profiling

from .compare import Backend, programs_of, timed
from .programs import SETS


def report(name, run, backend, rows=8):
    timed(run, backend)
    seconds = statistics.median(timed(run, backend)[0] for _ in range(5))
    with profiling.recording() as events:
        timed(run, backend)
    kernels, waits = defaultdict(list), [event.seconds for event in events if event.kind == "wait"]
    for event in events:
        if event.kind == "kernel":
            kernels[f"line {event.line.number:3}  {event.name}"].append(event.seconds)
    on_device, count = sum(map(sum, kernels.values())), sum(map(len, kernels.values()))
    print(f"{name}: {seconds * 1e3:.2f} ms; {count} kernels take {on_device * 1e3:.2f} ms; {len(waits)} waits")
    for label, times in sorted(kernels.items(), key=lambda item: -sum(item[1]))[:rows]:
        print(f"  {sum(times) * 1e3:7.3f} ms {len(times):4} x  {label}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--large", action="store_true")
    args, backend = parser.parse_args(), Backend("vkarray")
    programs = {name: program for module in SETS.values() for name, program in programs_of(module).items()}
    for name in args.names:
        report(name, backend.prepare(programs[name], args.large), backend)


if __name__ == "__main__":
    main()
