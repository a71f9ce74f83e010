import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumewatch.core.errors import ConflictError
from plumewatch.vision.labels.merging import merge
from plumewatch.vision.labels.sheets import Key, Plume, Says, Sheet, Stretch
from plumewatch.vision.labels.stretches import combine, round_plumes

LEFT, MIDDLE, RIGHT = (0.1, 0.4, 0.2, 0.5), (0.4, 0.4, 0.5, 0.5), (0.7, 0.4, 0.8, 0.5)


def plume(name, outline, last=5):
    return Plume((Key(0, outline), Key(last, outline)), id=name)


def sheet(*plumes, **more):
    return Sheet(plumes, **more)


A, B = plume("a", LEFT), plume("b", RIGHT)
LONGER_A, LONGER_B, NEW = plume("a", LEFT, 9), plume("b", RIGHT, 9), plume("c", MIDDLE)


@pytest.mark.parametrize(
    ("mine", "theirs", "merged"),
    [
        (sheet(LONGER_A, B), sheet(A, LONGER_B), sheet(LONGER_A, LONGER_B)),
        (sheet(A, LONGER_B), sheet(B), sheet(LONGER_B)),
        (sheet(A, B, NEW), sheet(A, fire="Oak"), sheet(A, NEW, fire="Oak")),
        (sheet(LONGER_A), sheet(LONGER_A), sheet(LONGER_A)),
    ],
)
def test_changes_to_different_plumes_both_stand(mine, theirs, merged):
    assert merge(sheet(A, B), mine, theirs) == merged


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (sheet(LONGER_A), sheet(plume("a", LEFT, 7))),
        (sheet(), sheet(LONGER_A)),
        (sheet(A, fire="Oak"), sheet(A, fire="Pine")),
        (sheet(A, NEW), sheet(A, plume("d", MIDDLE, 9))),
    ],
)
def test_changes_to_one_plume_or_one_name_clash_until_a_side_is_chosen(mine, theirs):
    with pytest.raises(ConflictError):
        merge(sheet(A), mine, theirs)
    assert merge(sheet(A), mine, theirs, "theirs") == theirs
    assert [one.keys for one in merge(sheet(A), mine, theirs, "mine").plumes] == [one.keys for one in mine.plumes]


def test_marks_merge_frame_by_frame_and_smoke_holds_where_both_marked():
    mine, theirs = (sheet(stretches=(one,)) for one in (Stretch(0, 6, Says.CLEAR), Stretch(5, 9, Says.SMOKE)))
    assert merge(sheet(), mine, theirs).stretches == (Stretch(0, 4, Says.CLEAR), Stretch(5, 9, Says.SMOKE))


STRETCHES = st.lists(st.builds(Stretch, st.integers(0, 12), st.integers(0, 12), st.sampled_from(Says)), max_size=6)


def moments(stretches):
    last = {at: one.says for one in stretches for at in range(one.first, one.last + 1)}
    return {at: says for at, says in last.items() if says is not Says.NOTHING}


@given(STRETCHES)
def test_only_clear_gives_way_to_a_plume_and_only_where_it_shows(stretches):
    broken = Plume((Key(2, LEFT), Key(4, LEFT, ends=True), Key(8, LEFT)))
    assert moments(combine(lambda said: said, stretches)) == moments(stretches)
    assert moments(round_plumes(stretches, [broken])) == {
        at: says for at, says in moments(stretches).items() if says is not Says.CLEAR or at not in {2, 3, 4, 8}
    }
