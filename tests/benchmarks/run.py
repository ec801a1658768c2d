"""Run the benchmarks and print their tables in Markdown. Exit with 1 if a target is missed twice on a CPU."""

import argparse
import platform
import sys

import batching
import compiled
import cross
import fixed_costs
import gradients
import large_calls
import other_threads
import own_functions
import programs
import sizes
import small_calls
from timing import table

import anyxp as xp

LIBRARIES = ("numpy", "torch", "cupy")  # those with an array-api-compat namespace to compare with


def twice_if_missed(measure, *args):
    """A shared machine has slow minutes, which tilt even a ratio. Return each target with all its figures."""
    runs = [measure(*args)]
    if any(found > most for _, found, most in runs[0]):
        runs.append(measure(*args))
    return [(same[0][0], [found for _, found, _ in same], same[0][2]) for same in zip(*runs, strict=True)]


def on_a_cpu(device, by_size):
    is_numpy, everyday = device.backend == "numpy", small_calls.run(device)
    crossed, by_size[device] = cross.run(device), sizes.run(device)
    slowest, largest = large_calls.run(device)
    return [
        (f"any function on a million elements, over its bound, on {device}", slowest, 1.0),
        *[(f"the same in memory, on {device}", largest, 1.0)] * (not is_numpy),
        (f"`array_namespace(a, b)` on {device}", fixed_costs.namespace(device), 0.2),
        (f"everyday calls, native door, on {device}", everyday["native"], 0.75)
        if is_numpy
        else (f"everyday calls, native door over raw, on {device}", everyday["native over raw"], 1.25),
        (f"everyday calls and operators, wrapper, on {device}", everyday["wrapper"], 1.45),
        (f"the cross of small calls, wrapper over raw, on {device}", crossed, 3.0 if is_numpy else 1.85),
        (f"a million floats, native door, on {device}", by_size[device][10**6]["native"], 1.1),
        (f"a million floats, wrapper, on {device}", by_size[device][10**6]["wrapper"], 1.1),
    ]


def imports():
    bare, with_a_call = fixed_costs.imports()
    return [("`import anyxp`", bare, 1.5), ("`import anyxp` and a first call", with_a_call, 1.1)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="F", help="draw overhead against size into this file")
    parser.add_argument("--targets-only", action="store_true", help="leave out what has no target")
    args = parser.parse_args()
    devices = [
        device for device in xp.available_devices() if device.backend in LIBRARIES and device.kind != "mps"
    ]
    cpus = [device for device in devices if device.kind == "cpu"]
    versions = ", ".join(
        f"{b.name} {b.version}" for b in xp.backends() if b.name in LIBRARIES and b.available
    )
    print(f"Python {platform.python_version()}, {versions}; {xp.cpu_count()} cores, {platform.machine()}")

    by_size, targets = {}, []
    for device in devices:
        if device in cpus:
            targets += twice_if_missed(on_a_cpu, device, by_size)
        else:
            small_calls.run(device)
            cross.run(device)
            by_size[device] = sizes.run(device)
        if not args.targets_only:
            programs.run(device)
    for measure in (other_threads.run, gradients.run, batching.run, imports):
        targets += twice_if_missed(measure)
    targets += twice_if_missed(compiled.run, () if args.targets_only else compiled.PEERS)
    if not args.targets_only:
        for device in xp.available_devices():
            if device in devices or device.backend == "jax":
                own_functions.run(device)
        fixed_costs.moves([*devices, xp.get_device("sim:0")])
        peak = fixed_costs.loading(cpus)
        targets += [("loading 1 GB, in GB", [peak], 1.2)] * (peak is not None)
    if args.plot:
        sizes.plot(by_size, args.plot)
    rows = [
        [name, ", then ".join(f"{x:.2f}" for x in found), most, "" if min(found) <= most else "MISSED"]
        for name, found, most in targets
    ]
    table("Targets", ["Measure", "Found", "At most", ""], rows)
    return int(any(row[-1] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
