"""The paper's Bayesian search, by TPE. A trial is a whole fit, so a stopped search goes on where it was."""

from collections.abc import Callable
from dataclasses import replace

import optuna

from plumewatch.core.errors import InputError
from plumewatch.training.loop.process import curve_of
from plumewatch.training.models.mosaic_efficientnet.task import SMALL_BATCH, SMALL_RATE
from plumewatch.training.models.task import Fit
from plumewatch.vision.inference.presets import Tuning

RANDOM_TRIALS = 4


def search(fit: Fit, run: Callable[[Fit], None]) -> Fit:
    """The best trial. The sampler is seeded, so it asks for finished trials again, and those cost nothing."""
    if not fit.validation:
        raise InputError("A search needs fires from at least two sites, to test its trials on one of them.")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=fit.preset.seed, n_startup_trials=RANDOM_TRIALS)
    study, fits = optuna.create_study(direction="maximize", sampler=sampler), []
    for number in range(1, fit.preset.trials + 1):
        trial = study.ask()
        preset = fit.preset.model_copy(update={"tuning": _suggest(trial, is_small=fit.preset.budget == "small")})
        fits.append(replace(fit, preset=preset, weights=fit.weights.with_stem(f"{fit.part}-trial-{number}")))
        run(fits[-1])
        study.tell(trial, max(point.get("score", 0) for point in curve_of(fits[-1])["points"]))
    return fits[study.best_trial.number]


def _suggest(trial: optuna.Trial, *, is_small: bool) -> Tuning:
    faster = SMALL_RATE / Tuning().learning_rate if is_small else 1
    return Tuning(
        learning_rate=faster * trial.suggest_float("learning_rate", 1e-6, 1e-4, log=True),
        batch=SMALL_BATCH if is_small else trial.suggest_categorical("batch", [8, 16, 32, 64, 128]),
        beta1=trial.suggest_float("beta1", 0.85, 0.95),
        beta2=trial.suggest_float("beta2", 0.98, 0.9999),
        hidden=trial.suggest_categorical("hidden", [5, 10, 20, 50, 100, 200, 500]),
        dropout=trial.suggest_float("dropout", 0, 0.2),
        weight_decay=trial.suggest_float("weight_decay", 1e-7, 1e-3, log=True),
    )
