"""Records the errors and times of a fixed corpus, and compares them with another release's."""

import argparse
import json
import time
import timeit
import warnings
from math import ceil
from pathlib import Path

from asv_benchmarks.corpus import JOBS
from benchmarks.measure import describe_machine

# How much worse a job may be. Least times repeat to a few percent on an idle machine.
ALLOWED = {"error": 0.02, "seconds": 0.10}
# A job is timed again in later rounds, so that a busy spell spoils only one of its turns.
_ROUNDS = 3
_TURN = 0.1  # seconds for which a quick job is repeated
_LONG = 0.7  # seconds, beyond which one turn is measure enough


def measure(names, clock):
    """Return each job's error and least time, or its failure."""
    results, runs = {}, {}
    for name in names:
        try:
            job = JOBS[name]()
            start = clock()
            outcome, seconds = job.run(), clock() - start
            results[name], runs[name] = {"error": job.error(outcome), "seconds": seconds}, job.run
        except Exception as failure:  # the other jobs are still worth having
            results[name] = {"failure": repr(failure)}
        print(f"{name:32}{_describe(results[name])}", flush=True)
    for _ in range(_ROUNDS - 1):
        for name, run in runs.items():
            if (seconds := results[name]["seconds"]) < _LONG:
                times = timeit.repeat(run, timer=clock, number=1, repeat=ceil(_TURN / seconds))
                results[name]["seconds"] = min(seconds, *times)
    return results


def _describe(result):
    return result.get("failure") or f"{result['error']:10.4g}%{1e3 * result['seconds']:11.2f} ms"


def regressions(before, after):
    """Return what is worse in a job's result than is allowed. NaN is worse than any number."""
    if "failure" in after or "failure" in before:
        return ["failure"] if "failure" in after else []
    return [key for key, share in ALLOWED.items() if not after[key] <= (1 + share) * before[key]]


def compare(before, after):
    """Print the jobs of two records side by side, and return the names of those that are worse."""
    print(f"\nBefore: {before['machine']}\nAfter:  {after['machine']}")
    print(f"{'':32}{'before':>25}{'after':>25}{'error':>9}{'time':>8}")
    worse = []
    for name, new in after["jobs"].items():
        if (old := before["jobs"].get(name)) is None:
            continue
        line = f"{name:32}{_describe(old)}{_describe(new)} "
        line += "".join(f"{new[k] / old[k] - 1:+8.1%}" for k in ALLOWED if k in old and k in new)
        if faults := regressions(old, new):
            worse.append(name)
            line += f"  WORSE: {', '.join(faults)}"
        print(line)
    unmatched = before["jobs"].keys() ^ after["jobs"].keys()
    print(f"{len(unmatched)} in one record only; {len(worse)} worse:", *worse)
    return worse


def _read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def main(arguments=()):
    """Run the suite. Return whether any job failed or, in a comparison, is worse."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks corpus", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the jobs with one of these in the name")
    parser.add_argument("--output", type=Path, metavar="JSON", help="write the record here")
    parser.add_argument("--against", type=_read, metavar="JSON", help="compare with this record")
    parser.add_argument(
        "--compare", type=_read, nargs=2, metavar="JSON", help="run nothing: compare two records"
    )
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="count the processor's time, which on one thread a busy machine disturbs far less",
    )
    try:
        options = parser.parse_args(arguments)
    except OSError as error:
        parser.error(str(error))
    clock = time.process_time if options.cpu_time else time.perf_counter
    records = options.compare or filter(None, [options.against, {"clock": clock.__name__}])
    if len({record["clock"] for record in records}) > 1:
        parser.error("only one of the two records is of --cpu-time")
    if options.compare:
        return bool(compare(*options.compare))
    if unknown := [word for word in options.words if not any(word in name for name in JOBS)]:
        parser.error(f"no job has {unknown[0]!r} in its name; they are {', '.join(JOBS)}")
    if options.output and not options.output.parent.is_dir():
        parser.error(f"there is no folder {options.output.parent}")

    names = [name for name in JOBS if any(word in name for word in options.words or [""])]
    JOBS["regularization/tiny"]().run()  # so that no timed fit imports SciPy
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the far rows
        record = {"machine": describe_machine(), "clock": clock.__name__}
        record["jobs"] = measure(names, clock)
    if options.output:
        options.output.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    is_worse = bool(options.against and compare(options.against, record))
    return is_worse or any("failure" in result for result in record["jobs"].values())
