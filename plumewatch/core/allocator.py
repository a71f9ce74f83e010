"""How glibc treats the megabytes that each frame frees."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8


def keep_freed_memory() -> None:
    """Or it would hand each frame's buffers back, and fault them in again. In one heap, threads reuse each other's."""
    _set({M_TRIM_THRESHOLD: 256 * 2**20, M_TOP_PAD: 64 * 2**20, M_MMAP_THRESHOLD: 32 * 2**20, M_ARENA_MAX: 1})


def return_freed_memory() -> None:
    """At some cost in speed. Pictures go back to the system at once, and threads share one heap."""
    _set({M_MMAP_THRESHOLD: 128 * 1024, M_ARENA_MAX: 1})


def _set(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
