"""The interpreter's lock, Ctrl-C, exits and forks. The time limits only end a hang."""

import ctypes
import signal
import threading
import time

import forebay
import pytest
from forebay import Dataset

LIMIT = 60


def test_the_lock_is_free_while_the_consumer_waits():
    began, answered = threading.Event(), threading.Event()
    threading.Thread(target=lambda: began.wait(LIMIT) and answered.set()).start()
    assert list(Dataset.from_fn(1, lambda _: began.set() or answered.wait(LIMIT))) == [True]


def test_loading_goes_on_while_the_consumer_holds_the_lock(photos):
    sleep_with_the_lock = ctypes.PyDLL(None).usleep
    data = forebay.ImageFolder.open(photos).repeat().batch(4)
    batches = data.collate(forebay.ImageBatch.train(64)).prefetch(64).threads(1)
    iterator = iter(batches)
    next(iterator)
    before = batches.stats().summary().collating
    sleep_with_the_lock(300_000)
    assert batches.stats().summary().collating > before


@pytest.mark.parametrize(
    "waiting",
    [
        "list(forebay.Dataset.from_fn(9, stuck).batch(1))",
        "forebay.Records.open(sys.argv[1], filter=(['label'], stuck))",
    ],
)
def test_ctrl_c_ends_a_wait_and_the_process(python, data, waiting):
    program = f"""
        import sys, time, forebay
        def stuck(_):
            print("stuck", flush=True)
            time.sleep(600)
        {waiting}
    """
    process = python(program, data / "list.csv")
    assert process.stdout.readline().startswith("stuck")
    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=LIMIT)[1].endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize(
    "work",
    ["sum(range(1000))", "time.sleep(0.01)", "time.sleep(0.65)", "time.sleep(2.005)", "spin()"],
)
def test_an_exit_with_work_under_way_is_clean(python, work):
    program = f"""
        import time, forebay
        # It is freed once Python has begun to end any thread that asks for the lock.
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        time.slow_exit = SlowExit()
        def spin():
            while True:
                pass
        data = forebay.Dataset.from_fn(10**9, lambda n: n and {work})
        batches = iter(data.threads(3).batch(1).prefetch(10**4))
        next(batches)
    """
    process = python(program)
    assert (process.communicate(timeout=LIMIT), process.returncode) == (("", ""), 0)


def test_an_exit_with_coroutines_under_way_is_clean(python):
    program = """
        import asyncio, forebay
        data = forebay.Dataset.from_async_fn(10**9, lambda n: asyncio.sleep(n / 50))
        batches = iter(data.batch(1).prefetch(100))
        next(batches)
    """
    process = python(program)
    assert (process.communicate(timeout=LIMIT), process.returncode) == (("", ""), 0)


def test_an_exit_while_a_daemon_thread_iterates_is_clean(python, photos):
    program = """
        import sys, threading, time, forebay
        data = forebay.ImageFolder.open(sys.argv[1]).repeat().batch(1)
        batches = data.collate(forebay.ImageBatch.train(8))
        threading.Thread(target=lambda: [None for _ in batches], daemon=True).start()
        time.sleep(0.2)
    """
    process = python(program, photos)
    assert (process.communicate(timeout=LIMIT), process.returncode) == (("", ""), 0)


@pytest.mark.parametrize(
    ("before", "child"),
    [("", "[[0, 1]]"), ("running = iter(batches.repeat()); next(running)", "ForkError")],
)
def test_a_fork_works_or_is_a_clear_error(python, before, child):
    program = f"""
        import os, forebay
        batches = forebay.Dataset(range(2)).batch(2)
        {before}
        if pid := os.fork():
            assert os.waitpid(pid, 0)[1] == 0
        try:
            print([batch.data for batch in batches])
        except forebay.ForkError as error:
            assert "spawn" in str(error)
            print("ForkError")
    """
    assert python(program).communicate(timeout=LIMIT)[0].splitlines() == [child, "[[0, 1]]"]


def test_leaving_a_loop_stops_its_work():
    loaded = []
    for _ in Dataset.from_fn(10**9, loaded.append).batch(1):
        break
    time.sleep(0.2)
    count = len(loaded)
    time.sleep(0.2)
    assert len(loaded) == count
