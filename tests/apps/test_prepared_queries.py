from datetime import timedelta
from typing import NamedTuple

import pytest

from plumewatch.apps.cameras.models import Site
from plumewatch.apps.frames.models import Sequence
from plumewatch.core.rows import prepared, save_row
from plumewatch.core.scope import EVERYWHERE, NOWHERE, Scope
from tests.support.footage import NOON


class Band(NamedTuple):
    south: float
    north: float | None


@pytest.fixture
def sites():
    return [Site.objects.create(name=f"Mast {number}", latitude=number) for number in range(6)]


@pytest.mark.parametrize("count", range(7))
def test_a_list_of_any_length_finds_just_its_rows(sites, count):
    named = prepared(lambda names, least: Site.objects.filter(name__in=names, latitude__gte=least).order_by("id"))
    assert named([one.name for one in sites[:count]], 1) == sites[1:count]


def test_it_is_built_once_for_each_kind_of_question_and_answers_each_by_its_own_values(sites):
    built = []

    @prepared
    def latitudes(band, scope):
        built.append(scope)
        rows = scope.of(Site.objects.filter(latitude__gte=band.south)).order_by("id")
        return (rows.filter(latitude__lte=band.north) if band.north else rows).values_list("latitude", flat=True)

    assert latitudes(Band(1, 2), EVERYWHERE) == [1, 2]
    assert latitudes(Band(0, 0), EVERYWHERE) == [0]
    assert latitudes(Band(4, None), EVERYWHERE) == [4, 5]
    assert latitudes(Band(1, 5), Scope(frozenset([sites[3].pk]))) == [3]
    assert latitudes(Band(1, 5), NOWHERE) == []
    assert len(built) == 4


def test_a_saved_row_is_read_back_with_its_times_and_relations(camera):
    save_row(sequence := Sequence(view=camera.views.create(), starts_at=NOON, ends_at=NOON))
    sequence.ends_at = later = NOON + timedelta(microseconds=1)
    save_row(sequence)
    ending = prepared(lambda time: Sequence.objects.filter(ends_at__gt=time).select_related("view__camera"))
    assert [(one.ends_at, one.view.camera) for one in ending(NOON)] == [(later, camera)]
    assert ending(later) == []
