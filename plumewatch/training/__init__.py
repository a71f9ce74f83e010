"""Samples, trainers and export. The only package that imports torch, timm or ultralytics."""

import os

# Read on import; without them Ultralytics calls home and installs packages.
os.environ.setdefault("YOLO_OFFLINE", "true")
os.environ.setdefault("YOLO_AUTOINSTALL", "false")
os.environ.setdefault("ULTRALYTICS_SAFE_LOAD", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# For the trainers' processes: glibc would otherwise unmap and fault in every batch's buffers.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**31 - 1))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**32 - 1))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Before Ultralytics, which swaps Pillow's `open` for one that fails otherwise on a bad file.
import plumewatch.vision.imaging.pictures  # noqa: F401
