"""The benchmark's part for `allot exec`. It needs Slurm and root, and runs in a private Slurm."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from report import figure, table

if TYPE_CHECKING:
    from parts import Bench

ROUNDS = 3
TARGET = "one-core tasks through `allot exec`, against `srun --exact`"
# The command for one task, how many tasks, and how many are under way at once.
WAYS = {"`xargs`, with no allocation": ("", 1000, 2),
        "`allot exec`, two at once": ("allot exec --", 200, 2),
        "`allot exec`, eight at once": ("allot exec --", 200, 8),
        "`srun --exact`, two at once": ("srun --exact --quiet -n1 -c1", 100, 2),
        "`srun --exact`, eight at once": ("srun --exact --quiet -n1 -c1", 100, 8)}


def measure() -> dict[str, float] | str:
    """Tasks a second, in a batch job of one node with two cores; or what is lacking."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "slurm"))
    import private_slurm  # type: ignore

    if lacking := private_slurm.lacking():
        return str(lacking)
    rates: dict[str, list[float]] = {name: [] for name in WAYS}
    with private_slurm.Slurm() as slurm:
        for _ in range(ROUNDS):
            for name, (command, tasks, at_once) in WAYS.items():
                (slurm.home / "tasks").write_text(
                    f"set -e; date +%s.%N; seq {tasks} | xargs -P{at_once} -n1 {command} /bin/true "
                    "2>/dev/null; date +%s.%N")
                output = slurm.batch("allot run -- sh tasks", "-N1", "-n2")
                start, end = map(float, output.split()[-2:])
                rates[name].append(tasks / (end - start))
    return {name: median(values) for name, values in rates.items()}


def exec_rate(bench: "Bench") -> str:
    """One-core tasks that do nothing, on two cores of a Slurm job."""
    # The launcher tests' modules take their build folder from the environment, once.
    rates = json.loads(subprocess.check_output(
        ["env", f"ALLOT_BUILDDIR={bench.build}", sys.executable, "-B", __file__]))
    if isinstance(rates, str):
        bench.targets.skip(TARGET, rates)
        return f"Skipped: it needs {rates}.\n"

    def best(program: str) -> float:
        return max(float(rate) for name, rate in rates.items() if program in name)
    bench.targets.at_least(TARGET, 2, best("allot") / best("srun"))
    return table([["started by", "tasks a second"],
                  *([name, figure(rate)] for name, rate in rates.items())])


if __name__ == "__main__":
    print(json.dumps(measure()))
