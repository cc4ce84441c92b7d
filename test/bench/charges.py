"""What Slurm's accounts charge for a workflow whose width changes. It needs Slurm and root."""

import time

from report import figure, table
from workers import PYTHON, install, slurm_module

# The number of tasks in each phase, of one core each.
WIDTHS = 8, 1, 8
SECONDS = 40
WORKFLOW = f"""
import allot, time

def work():
    start = time.monotonic()
    time.sleep({SECONDS})
    return time.monotonic() - start

with allot.Executor() as executor:
    phases = ([executor.submit(work) for _ in range(width)] for width in {WIDTHS})
    print("held", sum(task.result() for phase in phases for task in phase))
"""


def charged_for(slurm, support, job_options, run_options):
    """The core-seconds that were charged, and that tasks held, and the seconds that it took."""
    before = slurm.jobs("all").keys()
    start = time.monotonic()
    job = slurm.submit(f"allot run {run_options} -- {PYTHON} workflow.py", *job_options.split())
    while job in slurm.jobs():
        time.sleep(0.5)
    seconds = time.monotonic() - start
    held = float(slurm.wait(job).split("held")[-1])
    jobs = slurm.jobs("all").keys() - before
    return support.until(lambda: slurm.accounting.core_seconds(jobs)), held, seconds


def charges(bench):
    """What sacct charges for a workflow that is wide, then narrow, then wide."""
    private_slurm = slurm_module(bench)
    if lacking := private_slurm.lacking():
        bench.targets.skip("charges", lacking)
        return f"Skipped: it needs {lacking}.\n"
    with private_slurm.Slurm() as slurm:
        install(slurm.home)
        (slurm.home / "workflow.py").write_text(WORKFLOW)
        ways = {"one node, with `--grow 3`": ("--nodes=1 --exclusive", "--grow 3"),
                "one job of four nodes": ("--nodes=4 --exclusive", "")}
        found = {way: charged_for(slurm, private_slurm.support, *options)
                 for way, options in ways.items()}
    charged, held, _ = next(iter(found.values()))
    bench.targets.at_most("core-seconds charged, against those that tasks held", 1.25,
                          charged / held)
    return table([["the job", "core-seconds held", "charged", "ratio", "took"]] + [
        [way, f"{held:.0f}", str(charged), figure(charged / held), f"{seconds:.0f} s"]
        for way, (charged, held, seconds) in found.items()])
