"""`python -m tests.benchmarks [NAME ...]` runs all the benchmarks, or those named."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks import against_baseline, fleet, growth, interfaces, parts

BENCHMARKS = {
    benchmark.__name__.removeprefix("measure_"): benchmark
    for benchmark in (
        *(fleet.measure_slow_fleet, fleet.measure_kubectl_loop, fleet.measure_rollout, fleet.measure_dry_run),
        *(against_baseline.measure_controller, against_baseline.measure_ssh, against_baseline.measure_large),
        *(growth.measure_thin_link, growth.measure_many_sites, growth.measure_large_fleet, growth.measure_huge),
        growth.measure_repeated_reads,
        *(parts.measure_checks, parts.measure_files, parts.measure_reports, parts.measure_registry),
        interfaces.measure_interfaces,
    )
}

sys.stdout.reconfigure(line_buffering=True)
if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(BENCHMARKS)}.")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n{name}: {BENCHMARKS[name].__doc__}")
    with tempfile.TemporaryDirectory() as directory:
        BENCHMARKS[name](Path(directory))
