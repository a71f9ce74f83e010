import pytest

from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.notation import parse_place


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("30 03.468, -7 57.276", (30.0578, -7.9546)),
        ("30 03.468 -7 57.276", (30.0578, -7.9546)),
        ("30°03,468'; \u22127°57,276'", (30.0578, -7.9546)),
        ("30 03 28.08, -7 57 16.56", (30.0578, -7.9546)),
        ("-30°03'28.08\" 7°57'16.56\"", (-30.0578, 7.9546)),
        ("51 30, -0 06", (51.5, -0.1)),
    ],
)
def test_minutes_and_seconds_need_no_compass_letters(text, place):
    assert parse_place(text) == pytest.approx(place)


@pytest.mark.parametrize("text", ["30 03.468 -7", "30 63, -7 57", "30.5 03, -7 57", "30 03 28, -7 57", "91 00, 0 00"])
def test_minutes_that_are_unclear_or_too_many_are_refused(text):
    with pytest.raises(InputError):
        parse_place(text)
