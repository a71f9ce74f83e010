import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from plumewatch.vision.inference.batcher import SIZES, Batcher
from tests.support.processes import eventually


def crowd(run, inputs):
    """Each input's future. All but the first arrive while the first runs."""
    go, batches = threading.Event(), []

    def held(batch):
        batches.append(batch)
        go.wait(60)
        return run(batch)

    batcher = Batcher(held)
    with ThreadPoolExecutor(len(inputs)) as threads:
        futures = [threads.submit(batcher, one) for one in inputs]
        eventually(lambda: len(batcher._waiting) == len(inputs) - 1)
        go.set()
    return futures, batches, batcher


def test_waiting_inputs_run_together_by_shape_and_each_gets_its_own_answer():
    inputs = [np.full(2 + number % 2, number) for number in range(41)]
    futures, batches, _ = crowd(lambda batch: list(2 * np.stack(batch)), inputs)
    assert [future.result().tolist() for future in futures] == [(2 * one).tolist() for one in inputs]
    assert {len(batch) for batch in batches} <= set(SIZES)
    assert len(batches) <= 7


def test_a_failed_batch_fails_all_its_inputs_and_no_others():
    def run(batch):
        if len(batch) > 1:
            raise MemoryError
        return batch

    futures, _, batcher = crowd(run, [np.zeros(1)] * 6)
    assert sorted(type(future.exception()).__name__ for future in futures) == ["MemoryError"] * 4 + ["NoneType"] * 2
    assert batcher(np.ones(1)) == pytest.approx(1)
