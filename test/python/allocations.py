#!/usr/bin/python3
"""Allocations, refusals, futures and events, against a real allotd."""

import asyncio
import concurrent.futures
import inspect
import os
import queue
import random
import signal
import subprocess
import threading
import unittest
from datetime import datetime, timedelta

from fixtures import CLUSTER, PATIENCE, Case, Daemon, main, until

import allot


def setUpModule():
    os.environ.update(Daemon(unittest.addModuleCleanup, "--grace", "600",
                             cluster=CLUSTER).environment)


def waiting():
    return [waiter["name"] for waiter in allot.listing()["waiting"]]


def held():
    return [allocation["id"] for allocation in allot.listing()["allocations"]]


class Allocations(Case):
    def tearDown(self):
        until(lambda: not held() and not waiting())

    def test_a_block_holds_slots_and_releases_them(self):
        with allot.allocate(slots=2, cores=3, gpus=1, memory="2G", hosts=["n2"]) as allocation:
            self.assertEqual(held(), [allocation.number])
            self.assertEqual(allocation.nodes, ("n2",))
            self.assertEqual(
                [(slot.node, slot.cpuset, slot.gpus, slot.memory_mib)
                 for slot in allocation.slots()],
                [("n2", (0, 1, 2, 3, 4, 5), (0,), 2048), ("n2", (6, 7, 8, 9, 10, 11), (1,), 2048)])
            self.assertIsNone(allocation.time_remaining())
            self.assertNotIn(allocation.id.partition(".")[2], repr(allocation))
        self.assertEqual(held(), [])
        self.assertRegex(allocation.status(), "^released")

    def test_an_exception_releases_too(self):
        with self.assertRaises(ZeroDivisionError), allot.allocate(nodes=1):
            1 / 0
        self.assertEqual(held(), [])

    def test_extend_and_release_in_part(self):
        with allot.allocate(cores=1, label="driver", time=timedelta(hours=1)) as allocation:
            allocation.extend(nodes=2, slots=4, cores=4, label="workers")
            allocation.extend(time="1:00:00")
            self.assertEqual(len(allocation.nodes), 3)
            self.assertEqual(len(allocation.slots("workers")), 4)
            self.assertGreater(allocation.time_remaining(), 3600)
            allocation.release(label="workers")
            self.assertEqual([slot.label for slot in allocation.slots()], ["driver"])
            allocation.release(label="driver")
            self.assertEqual((allocation.nodes, held()), ((), []))
        with self.assertRaises(allot.NotFound):
            allocation.extend(cores=1)

    def test_a_part_that_names_nothing_releases_nothing(self):
        with allot.allocate(nodes=2) as allocation:
            for part in {"hosts": []}, {"nodes": 0}, {"label": ""}:
                with self.subTest(part), self.assertRaises(allot.Invalid):
                    allocation.release(**part)
            self.assertEqual(len(allocation.slots()), 2)

    def test_lend_and_reacquire(self):
        with allot.allocate(nodes=4) as lender:
            lender.release(hosts="n1", lend=3600)
            with allot.allocate(nodes=1, time=60) as borrower:
                self.assertEqual(borrower.nodes, ("n1",))
                back = lender.reacquire_nb()
                until(waiting)
            back.result(PATIENCE)
            self.assertIn("n1", lender.nodes)

    def test_several_shapes_and_jobspecs(self):
        shapes = [allot.Shape(slots=2, gpus=1, label="gpu"), allot.Shape(cores="1+", label="rest")]
        with allot.allocate(nodes=1, shapes=shapes) as allocation:
            self.assertEqual([(slot.label, len(slot.cpus)) for slot in allocation.slots()],
                             [("gpu", 1), ("gpu", 1), ("rest", 6)])
        jobspec = allot.explain(slots=3, cores=2)["jobspec"]
        with allot.allocate(jobspec=jobspec) as allocation:
            self.assertEqual([len(slot.cpus) for slot in allocation.slots()], [2, 2, 2])
            self.assertEqual(allot.inventory()[0]["free"]["cores"], 26)

    def test_keywords_for_hardware(self):
        rows = [({"nodes": 2, "exclude": ["n0"], "within": "rack"}, "node", ["n2", "n3"]),
                ({"nodes": 2, "exclude": "n0", "near": "rack"}, "node", ["n2", "n3"]),
                ({"nodes": 2, "spread": "rack"}, "node", ["n0", "n2"]),
                ({"requires": "host:n3", "cores": 1}, "node", ["n3"]),
                ({"gpus": 0.25, "gpu_requires": "model=A100"}, "gpu_shares", [{"0": 0.25}]),
                ({"storage": "1G"}, "storage_mib", [1024]),
                ({"cores": 1, "nics": 1}, "nics", [["nic0"]]),
                ({"cores": 1, "hwthreads": True}, "cpuset", ["0"])]
        for keywords, member, values in rows:
            with self.subTest(keywords), allot.allocate(**keywords) as allocation:
                self.assertEqual([slot.details[member] for slot in allocation.slots()], values)
        with allot.allocate(cores=1, exclusive=True, queue="short") as allocation:
            self.assertEqual(allot.inventory()[0]["free"]["cores"], 24)
            self.assertLessEqual(allocation.time_remaining(), 3600)

    def test_keywords_for_order(self):
        with allot.allocate(cores=1) as first:
            later = allot.allocate_nb(cores=1, begin=datetime.now() + timedelta(hours=1))
            second = allot.allocate_nb(cores=1, after=[first.number])
            self.assertEqual(len(waiting()), 2)
        second.result(PATIENCE).release()
        self.assertTrue(later.cancel())

    def test_preemption_is_announced(self):
        with allot.allocate(nodes=4, priority=-1, preemptible=True) as modest:
            urgent = allot.allocate_nb(nodes=1)
            self.assertEqual(modest.next_event(PATIENCE).kind, allot.EventKind.PREEMPTED)
        urgent.result(PATIENCE).release()

    def test_an_elastic_allocation_shrinks_and_regrows(self):
        with allot.allocate(nodes="1-4", elastic=True) as elastic:
            other = allot.allocate_nb(nodes=3)
            event = elastic.next_event(PATIENCE)
            self.assertEqual((event.kind, event.node_count), (allot.EventKind.SHRINK, 3))
            elastic.release(nodes=event.node_count)
            other.result(PATIENCE).release()
            event = elastic.next_event(PATIENCE)
            self.assertEqual((event.kind, event.node_count), (allot.EventKind.OFFER, 3))
            elastic.extend(nodes=event.node_count)
            self.assertEqual(len(elastic.nodes), 4)

    def test_each_refusal_has_its_class_and_reason(self):
        rows = [({"gpus": 3}, allot.Impossible, "gpu"),
                ({"nodes": 1, "immediate": True}, allot.Busy, "node"),
                ({"nodes": 1, "timeout": 0.05}, allot.TimedOut, "timed out"),
                ({"cores": -1}, allot.Invalid, "-1"),
                ({"memory": "lots"}, allot.Invalid, "lots"),
                ({"cores": 1, "attributes": {"allot.gpu": 1}}, allot.Unsupported, "allot.gpus")]
        with allot.allocate(nodes=4):
            for keywords, kind, reason in rows:
                with self.subTest(keywords), self.assertRaisesRegex(kind, reason) as caught:
                    allot.allocate(**keywords)
                self.assertIsInstance(caught.exception, allot.Refused)

    def test_mistakes_are_caught_before_anything_is_sent(self):
        with self.assertRaisesRegex(TypeError, "'cpu'"):
            allot.allocate(cpu=1)
        for _ in range(2):
            with self.assertRaisesRegex(ValueError, "null character"):
                allot.allocate(hosts="n0\0,n1", name="twice")
        with self.assertRaisesRegex(ValueError, "511 bytes"):
            allot.allocate(cores=1, attributes={"k" * 512: 1})
        self.assertIn("gpus", inspect.signature(allot.Allocation.extend).parameters)

    def test_a_waiting_thread_holds_up_no_other(self):
        def work(_):
            with allot.allocate(nodes=3) as allocation:
                return held() == [allocation.number]

        with concurrent.futures.ThreadPoolExecutor(8) as threads:
            self.assertTrue(all(threads.map(work, range(100), timeout=PATIENCE)))

    def test_cancelling_a_future_withdraws_only_its_request(self):
        with allot.allocate(nodes=4):
            first, second = (allot.allocate_nb(nodes=1, name=name) for name in ("first", "second"))
            until(lambda: waiting() == ["first", "second"])
            with self.assertRaisesRegex(ValueError, "still waiting"):
                allot.allocate_nb(nodes=1, name="first")
            self.assertTrue(first.cancel())
            self.assertEqual(concurrent.futures.wait([first], PATIENCE).done, {first})
            self.assertEqual(waiting(), ["second"])
        second.result(PATIENCE).release()

    def test_a_grant_that_crosses_its_cancellation_is_given_back(self):
        chance = random.Random(1)
        crossed = 0
        for _ in range(200):
            future = allot.allocate_nb(cores=1)
            if chance.random() < 0.2:
                allot.listing()
            if future.cancel():
                crossed += 1
            else:
                future.result().release()
        self.assertGreater(crossed, 0)  # tearDown checks that none is held

    def test_another_can_withdraw_a_request(self):
        with allot.allocate(nodes=4):
            future = allot.allocate_nb(nodes=1)
            number = until(lambda: allot.listing()["waiting"])[0]["id"]
            subprocess.run(["allot", "cancel", str(number)], check=True, capture_output=True)
            self.assertIsInstance(future.exception(PATIENCE), allot.Withdrawn)

    def test_ctrl_c_cancels_a_wait(self):
        def interrupt():
            until(waiting)
            os.kill(os.getpid(), signal.SIGINT)

        with allot.allocate(nodes=4):
            with self.assertRaises(KeyboardInterrupt):
                threading.Thread(target=interrupt).start()
                allot.allocate(nodes=1)
            until(lambda: not waiting())

    def test_a_callback_may_block(self):
        results = queue.Queue()
        with allot.allocate(nodes=4):
            future = allot.allocate_nb(nodes=1)
            future.add_done_callback(lambda done: results.put(done.result().release()))
        self.assertIsNone(results.get(timeout=PATIENCE))

    def test_await(self):
        async def work():
            async with await allot.allocate_nb(nodes=4) as allocation:
                with self.assertRaises(asyncio.TimeoutError):
                    await asyncio.wait_for(allot.allocate_nb(nodes=1), 0.01)
                return len(await allocation.slots_nb())

        async def together():
            return await asyncio.gather(*(work() for _ in range(5)))

        self.assertEqual(asyncio.run(together()), [4] * 5)

    def test_events_reach_their_own_allocation_in_order(self):
        with allot.allocate(cores=1) as other, allot.allocate(cores=1, time=1, warn=1) as brief:
            self.assertIsNone(other.next_event(timeout=0))
            events = [brief.next_event(PATIENCE), brief.next_event(PATIENCE)]
            self.assertEqual([event.kind for event in events],
                             [allot.EventKind.WARNING, allot.EventKind.EXPIRED])
            self.assertGreater(events[1].seconds, 500)
            self.assertIsNone(other.next_event(timeout=0))
            reader = other.next_event_nb()
        self.assertIsInstance(reader.exception(PATIENCE), allot.NotFound)

    def test_only_ephemeral_allocations_end_with_their_program(self):
        script = self.start("""
            print(allot.allocate(cores=1, ephemeral=False).number)
            allot.allocate(nodes=3)
            allot.allocate_nb(nodes=2)
            print("waiting")
            input()""")
        lasting = int(script.stdout.readline())
        script.stdout.readline()
        script.kill()
        until(lambda: held() == [lasting] and not waiting())
        subprocess.run(["allot", "release", str(lasting)], check=True, capture_output=True)


if __name__ == "__main__":
    main()
