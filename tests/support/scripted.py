"""A detector whose networks and verifier say what a test tells them to."""

from dataclasses import replace

import numpy as np

from plumewatch.vision.inference.verifier import FEATURES, TOKEN_LENGTH, Head

SPOKEN_HEAD = Head(np.eye(FEATURES, dtype=np.float32)[0], 0, np.ones(FEATURES, np.float32))


def features(log_odds, look=0):
    """`SPOKEN_HEAD` gives them those log-odds. Two look alike if they have the same `look`."""
    made = np.zeros(FEATURES, np.float16)
    made[0], made[FEATURES - TOKEN_LENGTH + look] = log_odds, 1
    return made


def spoken(policy):
    return replace(policy, head=SPOKEN_HEAD)
