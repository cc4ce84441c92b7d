#!/usr/bin/python3
"""Keeping to one server, losing it, and being a rank beside mpi4py."""

import os
import signal
import subprocess
import unittest.mock

from fixtures import BUILD, PATIENCE, Case, Daemon, lacks_module, main, scratch_folder
from support import lacks, lacks_isolation

CLUSTER = "{version: 1, nodes: {hosts: only, cores: 2}}"


class Tools(Case):
    def setUp(self):
        self.daemon = Daemon(self.addCleanup, cluster=CLUSTER)
        self.elsewhere = {"ALLOT_RUNTIME_DIR": str(scratch_folder(self.addCleanup))}

    def test_a_process_belongs_to_one_server(self):
        file = self.daemon.uri_file
        uri = file.read_text().splitlines()[0]
        lines = self.run_script(f"""
            allot.connect({str(file)!r})
            allot.connect({uri!r})
            print(len(allot.inventory()))
            try:
                allot.connect("other.0;tcp4://127.0.0.1:1")
            except allot.Error as error:
                print(error)""", env=self.elsewhere)
        self.assertEqual(lines, ["1", "this process already belongs to another PMIx server"])

    def test_calls_raise_once_the_server_has_gone(self):
        for number in signal.SIGKILL, signal.SIGTERM:
            with self.subTest(number):
                daemon = Daemon(self.addCleanup, cluster=CLUSTER)
                script = self.start("""
                    allocation = allot.allocate(nodes=1)
                    waiter, reader = allot.allocate_nb(nodes=1), allocation.next_event_nb()
                    print(len(allot.listing()["waiting"]))
                    for call in waiter.result, reader.result, allot.listing, allocation.release:
                        try:
                            call()
                        except allot.Unreachable as error:
                            print(error)""", env=daemon.environment)
                self.assertEqual(script.stdout.readline(), "1\n")
                daemon.process.send_signal(number)
                self.assertEqual(self.finish(script), ["the server has stopped"] * 4)

    def test_another_tool_cannot_make_up_events(self):
        holder = self.start("""
            with allot.allocate(cores=1) as allocation:
                print(allocation.number)
                input()
                allocation.status()
                print(allocation.next_event(timeout=0))""", env=self.daemon.environment)
        self.run_script(f"""
            allot.connect()
            ffi, pmix = allot._pmix.load()
            ffi.cdef("int PMIx_Notify_event(int, void*, uint8_t, void*, size_t, void*, void*);")
            details = allot._pmix.InfoArray([("pmix.alloc.id", "{int(holder.stdout.readline())}")])
            everyone = 5
            assert pmix.PMIx_Notify_event(allot.EventKind.EXPIRED, ffi.NULL, everyone,
                                          details.pointer, details.size, ffi.NULL, ffi.NULL) == 0
            allot.listing()""", env=self.daemon.environment)
        self.assertEqual(holder.communicate("\n", timeout=PATIENCE)[0], "None\n")

    def test_a_program_may_end_while_requests_wait(self):
        self.run_script("waiters = [allot.allocate_nb(nodes=1) for _ in range(50)]",
                        env=self.daemon.environment)

    def test_newer_libpmix(self):
        for variable, release in ("ALLOT_OMPI5", "5"), ("ALLOT_PMIX6", "6"):
            with self.subTest(release):
                if not (prefix := os.environ.get(variable)):
                    self.skipTest(f"SKIP: needs {variable}, the prefix of a libpmix {release}")
                library = {"LD_LIBRARY_PATH": f"{prefix}/lib"}
                with unittest.mock.patch.dict(os.environ, library):
                    daemon = Daemon(self.addCleanup, cluster=CLUSTER)
                lines = self.run_script("""
                    ffi, pmix = allot._pmix.load()
                    ffi.cdef("const char *PMIx_Get_version(void);")
                    print(ffi.string(pmix.PMIx_Get_version()).decode().split()[1][0])
                    with allot.allocate(shapes=[allot.Shape(slots=2)], time=60, warn=60) as both:
                        print(len(both.slots()), both.next_event().kind.name)
                        print(allot.allocate_nb(cores=1, timeout=0.01).exception().reason)
                    """, env=daemon.environment | library)
                self.assertRegex(" ".join(lines), f"^{release} 2 WARNING timed out")

    def test_a_forked_child_is_told_that_it_has_no_connection(self):
        lines = self.run_script("""
            allocation = allot.allocate(cores=1)
            if os.fork() == 0:
                try:
                    allot.inventory()
                except allot.Unreachable as error:
                    print(error)
                sys.exit()
            os.wait()
            print(allocation.status())""", env=self.daemon.environment)
        self.assertRegex("\n".join(lines), "does not survive a fork.*\ngranted")

    def test_programs_under_allot_run_are_independent(self):
        run = ["allot", "run", "--cluster", self.daemon.folder / "cluster.yaml", "--"]
        lines = self.run_script("""
            import subprocess
            with allot.allocate(cores=1) as allocation:
                child = "import allot, os; allot.allocate(cores=1); print(os.environ['PMIX_RANK'])"
                subprocess.run([sys.executable, "-c", child], check=True)
                allocation.extend(cores=1)
                print(len(allocation.slots()))""", under=run)
        self.assertEqual(lines, ["0", "2"])


def lacks_for_ranks():
    libraries = subprocess.run(["ldd", BUILD / "allot"], capture_output=True, text=True).stdout
    if "libasan" in libraries or "libtsan" in libraries:
        return "a build with no sanitizer, whose runtime a stock launcher lacks"
    return lacks_module("mpi4py") or lacks("mpirun") or lacks_isolation()


@unittest.skipIf(lacks_for_ranks(), f"SKIP: needs {lacks_for_ranks()}")
class Ranks(Case):
    MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
              "--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1", "--mca", "btl",
              "self,vader", "-n", "2"]

    def test_beside_mpi4py_whichever_connects_first(self):
        daemon = Daemon(self.addCleanup, cluster=CLUSTER)
        wrap = ["allot", "wrap", "--cluster", daemon.folder / "cluster.yaml", "--"]
        launch = {"under": wrap + self.MPIRUN, "env": daemon.environment}
        for first in "pass", "allot.connect()":
            with self.subTest(first):
                lines = self.run_script(f"""
                    {first}
                    from mpi4py import MPI
                    world = MPI.COMM_WORLD
                    with allot.allocate(cores=1) as allocation:
                        cpus = world.gather(allocation.slots()[0].cpus)
                        owners = {{each["nspace"] for each in allot.listing()["allocations"]}}
                        world.barrier()
                    if world.rank == 0:
                        print(sorted(cpus), owners == {{os.environ["PMIX_NAMESPACE"]}})
                    allot.allocate_nb(nodes=1)
                    allot.allocate_nb(nodes=1)""", **launch)
                self.assertEqual(lines, ["[(0,), (1,)] True"])

    def test_a_rank_and_its_commands_reach_the_server_of_wrap_as_its_operator(self):
        daemon = Daemon(self.addCleanup, cluster="{version: 1, nodes: {hosts: outer, cores: 2}}")
        (cluster := daemon.folder / "inner.yaml").write_text(CLUSTER)
        wrap = ["allot", "wrap", "--order", "fifo", "--cluster", cluster, "--"]
        lines = self.run_script(f"""
            print(allot.allocate(cores=1, priority=5).nodes[0])
            os.system("allot alloc -c 1 --priority 5 --dry-run")
            os.system("allot run --cluster {daemon.folder}/cluster.yaml allot alloc -c1 --dry-run")
            """, under=wrap + self.MPIRUN[:-1] + ["1"], env=daemon.environment)
        self.assertEqual(lines, ["only", "would be granted: only", "would be granted: outer"])

    def test_a_launcher_without_allot_says_what_to_do(self):
        lines = self.run_script("""
            try:
                allot.allocate(cores=1)
            except allot.Unsupported as error:
                print(error)""", under=self.MPIRUN[:-1] + ["1"])
        self.assertIn("`allot wrap`", lines[0])


if __name__ == "__main__":
    main()
