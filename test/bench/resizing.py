"""What a change of size costs an MPI program, and what it gains. It needs Slurm and root."""

import re
import sys
import time
from statistics import median

from report import duration, table
from workers import SOURCE, slurm_module

ITERATION = 0.01
BUSY_SECONDS, WORK = 30, 90
# Another allocation takes two of the four nodes and gives them back, three times.
TURNS = """
allot alloc -N2 -J other >/dev/null
allot exec -N2-4 --slot c=1 {program} 1e9 >stalls &
changed() {{ until [ "$(grep -c stall stalls)" -ge "$1" ]; do sleep 0.2; done; sleep 2; }}
changed 1
for turn in 1 2 3; do
    allot release $(allot status | awk '$2 == "other" {{ print $1 }}') >/dev/null
    changed $((2 * turn))
    allot alloc -N2 -J other >/dev/null
    changed $((2 * turn + 1))
done
touch enough; wait; rm -f enough stall.state; cat stalls
"""


def stalls(slurm, mpi, options="", *flags):
    program = mpi.build(slurm.home, "test/bench/stall.c", "-O2", *flags)
    (slurm.home / "turns").write_text(TURNS.format(program=f"{options} {program}"))
    job = slurm.submit(f"PATH={mpi.prefix}/bin:$PATH allot run -- sh turns", "--nodes=4",
                       "--exclusive")
    while job in slurm.jobs():
        time.sleep(1)
    found = re.findall(r"stall ([24]) . (\S+)", slurm.wait(job))
    return [duration(median(float(seconds) for old, seconds in found if old == size))
            for size in "24"]


def time_to_result(slurm, script, *options):
    slurm.submit(f"sleep {BUSY_SECONDS}", "--nodelist=n[1-3]", "--exclusive")
    start = time.monotonic()
    job = slurm.submit(script, "--exclusive", *options)
    while not (slurm.home / f"{job}.code").exists():
        time.sleep(0.1)
    seconds = time.monotonic() - start
    slurm.wait(job)
    slurm.reset()
    return duration(seconds)


def resizing(bench):
    """An MPI program with 64 MB of state goes between two nodes of a Slurm job and four."""
    private_slurm = slurm_module(bench)
    if lacking := private_slurm.lacking():
        bench.targets.skip("resizing", lacking)
        return f"Skipped: it needs {lacking}.\n"
    sys.path.append(str(SOURCE / "test/malleable"))
    from mpis import MPIS, OPEN_MPI
    methods = {"spawn, Open MPI 4.1": (OPEN_MPI,), "spawn, MPICH 5": (MPIS["mpich_5"],),
               "relaunch, Open MPI 4.1": (OPEN_MPI, "--no-spawn"),
               "relaunch, Open MPI 5": (MPIS["open_mpi_5"],), "relaunch, srun": (MPIS["srun"],),
               "`--resize`, Open MPI 4.1": (OPEN_MPI, "--resize", "-DBY_SIGNAL")}
    with private_slurm.Slurm() as slurm:
        rows = [[name, *stalls(slurm, *method)] for name, method in methods.items() if method[0]]
        program = OPEN_MPI.build(slurm.home, "test/bench/stall.c", "-O2")
        output = slurm.batch(f"{OPEN_MPI.run()} -N4 --slot c=1 {program} 20", "--nodes=4")
        poll = float(re.search(r"poll (\S+)", output)[1])
        growing = time_to_result(slurm, f"{OPEN_MPI.run('--grow 3')} -N1-4 --slot c=1 {program} "
                                 f"{WORK}", "--nodelist=n0")
        waiting = time_to_result(slurm, f"{OPEN_MPI.run()} -N4 --slot c=1 {program} {WORK}",
                                 "--nodes=4")
    bench.targets.add("a poll that finds nothing, in an iteration of 10 ms", "< 1%",
                      f"{poll / ITERATION:.2%}", poll < ITERATION / 100)
    return (table([["method", "stall to grow", "stall to shrink"], *rows]) +
            f"\nA poll that finds nothing takes {duration(poll)}, on four nodes.\n"
            f"While three of four nodes are busy for {BUSY_SECONDS} s, {WORK} node-seconds of work "
            f"are done {growing} after submission\nby growing from one node, and {waiting} after "
            "it by waiting for four.\n")
