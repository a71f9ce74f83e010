import importlib.util

from plumewatch.core.errors import InputError


def need_extra() -> None:
    if not all(map(importlib.util.find_spec, ["torch", "timm", "ultralytics", "onnx", "optuna"])):
        raise InputError('Training needs the `train` extra. In the checkout: pip install ".[train]"')
