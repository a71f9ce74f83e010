"""Fits networks in a process of their own, which its parent watches and may stop."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import torch

from plumewatch.core.errors import InputError, ProcessDiedError
from plumewatch.training.loop.trainer import Trainer
from plumewatch.training.models.task import Fit
from plumewatch.vision.inference.runtimes import usable_cores

Curve = dict[str, Any]
"""`steps` in all, and `points`, each with its `step` and its figures."""
Watcher = Callable[[dict[str, Curve]], None]
"""Is shown the running fits' curves every second, and may raise to stop them."""


def curve_of(fit: Fit) -> Curve:
    return json.loads(fit.curve.read_text()) if fit.curve.exists() else {"steps": 0, "points": []}


def run_fits(fits: Sequence[Fit], watcher: Watcher) -> None:
    """They are of one family. Finished ones are not run again."""
    if unfinished := [fit for fit in fits if not fit.weights.exists()]:
        context = multiprocessing.get_context("spawn")
        faults = context.SimpleQueue()
        process = context.Process(target=_fit_alone, args=[unfinished, faults])
        process.start()
        try:
            while process.is_alive():
                process.join(1)
                watcher({fit.weights.stem: curve_of(fit) for fit in fits})
        finally:
            process.kill()
            process.join()
        if not faults.empty():
            raise InputError(faults.get())
        if process.exitcode and process.exitcode < 0:
            raise ProcessDiedError("Training was killed, perhaps for lack of memory. Repeat the command to go on.")
        if process.exitcode:
            raise InputError("Training met a fault in Plumewatch. The log has the details.")
    watcher({fit.weights.stem: curve_of(fit) for fit in fits})


def _fit_alone(fits: Sequence[Fit], faults: Any) -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # An orphan would go on writing to the checkpoint that the next attempt reads.
    threading.Thread(target=die_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1 if torch.cuda.is_available() else usable_cores())
    cv2.setNumThreads(usable_cores())
    try:
        train_networks(fits)
    except (InputError, torch.OutOfMemoryError) as error:
        faults.put(str(error))
        raise SystemExit(1) from error


def train_networks(fits: Sequence[Fit]) -> None:
    trainers = [Trainer(fit) for fit in fits]
    tasks = [trainer.task for trainer in trainers]
    rng = np.random.default_rng([fits[0].preset.seed, trainers[0].done, *fits[0].weights.name.encode()])
    prepare_round = tasks[0].begin_together(tasks, rng)
    while running := [trainer for trainer in trainers if not trainer.is_over]:
        prepare_round()
        for trainer in running:
            trainer.step()
