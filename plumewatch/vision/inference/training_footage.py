"""Knows a model's training footage by what it shows, under any name and after it is shrunk or encoded anew.

A picture's perceptual hash is the 16 x 16 lowest frequencies of its cosine transform, a bit each.
A model's folder keeps a few of them for each training sequence. No picture can be made out from them.
"""

import functools
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from plumewatch.core.errors import ModelError, PictureError
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.manifest import DEFAULT_MODEL, SHIPPED_MODELS, Manifest
from plumewatch.vision.labels.records import LabelledSequence

TRAINING_FOOTAGE = "training_footage.npz"
HASH_BYTES = 32
KEPT_APART_BITS, SAME_WITHIN_BITS = 24, 48
"""On tower footage, encoding anew moves 99% of hashes by 12 bits at most, and two sites are 86 or more apart."""
FEATURELESS_BELOW = 3.0
"""In grey levels. A black or white picture is like any other, wherever it was taken."""
MOST_FRAMES = 100

Hash = NDArray[np.uint8]


def perceptual_hash(picture: Picture) -> Hash | None:
    grey = cv2.cvtColor(picture.reduced(160 * 120), cv2.COLOR_BGR2GRAY).astype(np.float32)
    small = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA)
    frequencies = np.asarray(cv2.dct(small), np.float32)[1:17, 1:17]
    return np.packbits(frequencies > np.median(frequencies)) if small.std() >= FEATURELESS_BELOW else None


@dataclass(frozen=True)
class TrainingFootage:
    hashes: Hash
    sites: NDArray[np.str_]
    """Of each hash."""

    @classmethod
    def of_sequences(cls, sequences: Iterable[LabelledSequence]) -> Self:
        rows = [(found, one.site) for one in sequences for found in _distinct(_hashes_of(one))]
        return cls._of_rows(rows)

    @classmethod
    def of_model(cls, folder: Path) -> Self:
        """Its own record, and the shipped model's for any of those sites that it says it trained on."""
        named = {site.lower() for site in Manifest.read(folder).training_sites}
        known = cls.read(folder) + cls.read(SHIPPED_MODELS / DEFAULT_MODEL)
        return cls._of_rows([row for row in known._rows() if row[1].lower() in named])

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Empty for a model that has no record."""
        if not (file := folder / TRAINING_FOOTAGE).exists():
            return cls._of_rows([])
        try:
            with np.load(file) as arrays:
                return cls._of_rows(list(zip(arrays["hashes"], map(str, arrays["sites"]), strict=True)))
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise ModelError(f"{TRAINING_FOOTAGE} is damaged. Remove it from the model's folder.") from error

    def write(self, folder: Path) -> None:
        np.savez_compressed(folder / TRAINING_FOOTAGE, hashes=self.hashes, sites=self.sites)

    def __add__(self, other: Self) -> Self:
        return self._of_rows(list({(row[0].tobytes(), row[1]): row for row in self._rows() + other._rows()}.values()))

    def has_picture(self, picture: Picture) -> bool:
        return (found := perceptual_hash(picture)) is not None and self._has(found)

    def has_part_of(self, sequence: LabelledSequence) -> bool:
        return bool(len(self.hashes)) and any(map(self._has, _hashes_of(sequence)))

    def _has(self, found: Hash) -> bool:
        return bool((_bits_apart(self.hashes, found) <= SAME_WITHIN_BITS).any())

    def _rows(self) -> list[tuple[Hash, str]]:
        return list(zip(self.hashes, map(str, self.sites), strict=True))

    @classmethod
    def _of_rows(cls, rows: list[tuple[Hash, str]]) -> Self:
        hashes = np.array([found for found, _ in rows], np.uint8).reshape(len(rows), HASH_BYTES)
        return cls(hashes, np.array([site for _, site in rows], np.str_))


def _hashes_of(sequence: LabelledSequence) -> Iterator[Hash]:
    for frame in sequence.frames[:: len(sequence.frames) // MOST_FRAMES + 1]:
        with suppress(PictureError, OSError):
            if (found := _hash_of_file(frame.path, frame.path.stat().st_mtime_ns)) is not None:
                yield found


@functools.lru_cache(maxsize=50_000)
def _hash_of_file(path: Path, _modified_ns: int) -> Hash | None:
    """Each fold of a training run asks about the same files."""
    return perceptual_hash(Picture.from_file(path))


def _distinct(hashes: Iterable[Hash]) -> list[Hash]:
    kept: list[Hash] = []
    for found in hashes:
        if not kept or _bits_apart(np.array(kept), found).min() > KEPT_APART_BITS:
            kept.append(found)
    return kept


def _bits_apart(hashes: Hash, other: Hash) -> NDArray[np.int64]:
    bits: NDArray[np.int64] = np.bitwise_count(hashes ^ other).sum(axis=1, dtype=np.int64)
    return bits
