"""Scores as log-odds, in which evidence adds up."""

import math

NEAREST, EVEN_ODDS = 1e-7, 0.5


def log_odds(score: float) -> float:
    return math.log(max(score, NEAREST) / max(1 - score, NEAREST))


def score_of(odds: float) -> float:
    return 1 / (1 + math.exp(min(-odds, 700)))


def shifted(score: float, by: float) -> float:
    return score_of(log_odds(score) + by) if by else score
