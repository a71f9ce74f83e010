"""How glibc treats the megabytes that each frame frees."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -2, -3, -8

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """Or it would hand each frame's buffers back, and fault them in again. In one heap, threads reuse each other's."""
    _set({M_TRIM_THRESHOLD: 256 * 2**20, M_TOP_PAD: 64 * 2**20, M_MMAP_THRESHOLD: 32 * 2**20, M_ARENA_MAX: 1})


def return_freed_memory() -> None:
    """At some cost in speed. Pictures go back to the system at once, and threads share one heap."""
    _set({M_MMAP_THRESHOLD: 128 * 1024, M_ARENA_MAX: 1})


def trim_heap() -> None:
    """Small objects nibble at freed planes, and leave gaps that no plane fits. This hands their pages back."""
    if _glibc:
        _glibc.malloc_trim(ctypes.c_size_t(0))


def _set(options: dict[int, int]) -> None:
    if _glibc:
        for option, value in options.items():
            _glibc.mallopt(option, value)
