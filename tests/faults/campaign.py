"""Deals a seeded schedule of faults to several jobs, and then judges each."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.faults import faults, steps
from tests.faults.subject import Subject

IN_FLIGHT = (1, 10, 100)
FAULTS_TO_A_RESTART = 200


def schedule(seed, hbase, restarts):
    """Without end. The broker's restarts come early, so that none is left out."""
    chance = random.Random(f"schedule {seed}")
    moments = steps.around(steps.TRANSACTION)
    cards = chance.sample(deck := faults.deck(hbase), len(deck))
    for number in range(restarts):
        cards.insert(3 + 20 * number, (faults.restart_broker, chance.choice(moments)))
    while True:
        yield from cards
        cards = chance.sample(deck, len(deck))


def run(broker, hbase, folder, count, seed, *, jobs=6, at_once=3, mount=True, say=print):
    """Returns the faults that fired, by kind and step. There are at least `count`."""
    tally, lock, failed = Counter(), threading.Lock(), threading.Event()
    restarts, began = max(1, count // FAULTS_TO_A_RESTART), time.monotonic()

    def disturb(number, job):
        fired, card = 0, None
        cards = schedule(f"{seed}/{number}", job.hbase, len(range(number, restarts, jobs)))
        try:
            while fired < len(range(number, count, jobs)) and not failed.is_set():
                fault, step = card = next(cards)
                for found in fault(job, step):
                    with lock:
                        tally[found] += 1
                        fired += 1
                        if tally.total() % 25 == 0:
                            say(f"{tally.total()} faults in {time.monotonic() - began:.0f} s")
        except BaseException as error:
            failed.set()
            error.add_note(
                f"in job {number}, after {fired} faults, in {card[0].__name__} {card[1]}"
            )
            error.add_note("the last runs said:\n" + "\n".join(run.log for run in job.runs[-2:]))
            raise

    with ExitStack() as stack, ThreadPoolExecutor(at_once) as pool:
        subjects = [
            stack.enter_context(
                Subject(
                    broker,
                    hbase if number % 2 else None,
                    folder / f"job{number}",
                    f"{seed}/{number}",
                    IN_FLIGHT[number % 3],
                    mount=mount,
                )
            )
            for number in range(jobs)
        ]
        try:
            list(pool.map(disturb, range(jobs), subjects))
        finally:
            failed.set()
        for number, (rows, causes) in enumerate(pool.map(Subject.verify, subjects)):
            job = subjects[number]
            say(
                f"job {number} ({'HBase' if job.hbase else 'SQLite'}, {IN_FLIGHT[number % 3]} in "
                f"flight): {job.feed.rows:,} rows in, {job.watch.commits:,} commits checked, "
                f"{rows:,} rows of output and state agree; restarts: {dict(causes)}"
            )
    return tally
