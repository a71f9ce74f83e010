import pytest

from plumewatch.apps.cameras.importing import import_cameras
from plumewatch.apps.cameras.models import Camera
from plumewatch.vision.errors import InputError

HEADER = "site,camera,latitude,longitude,elevation_m,azimuth,fov,timezone\n"
CLEAN = (
    HEADER + "São Brás,sb-n,37.25,-7.9,1236,0,62.5,Europe/Lisbon\nSão Brás,sb-s,37.25,-7.9,1236,180,,Europe/Lisbon\n"
)
SITE = ("São Brás", 37.25, -7.9, 1236, "Europe/Lisbon")


def fleet():
    columns = [f"site__{name}" for name in ("name", "latitude", "longitude", "elevation_m", "timezone")]
    return list(Camera.objects.order_by("name").values_list(*columns, "name", "azimuth", "fov"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("-7.9", "\u22127.9°").replace("1236", "1 236 m"),
        CLEAN.replace("1236", '"1,236"').replace("o B", "o\u00a0B"),
        CLEAN.replace("Europe/Lisbon", "europe/lisbon"),
        "Cameras, summer 2026\n\n" + CLEAN,
        CLEAN.replace(HEADER, "Site,CAMERA,Lat,Lon,Elevation (m),Azimuth,FOV,Time zone,Notes\n"),
    ],
)
def test_a_list_as_people_save_it_gives_the_clean_result(text):
    assert import_cameras(text) == {"added": 2}
    assert fleet() == [(*SITE, "sb-n", 0, 62.5), (*SITE, "sb-s", 180, None)]


def test_importing_again_changes_only_what_differs():
    import_cameras(CLEAN)
    assert import_cameras(CLEAN) == {"unchanged": 2}
    assert import_cameras(CLEAN.replace(",180,", ",175,")) == {"unchanged": 1, "changed": 1}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("B,b,91,0,,,,", "Line 4: latitude is 91.0"),
        ("B,b,nan,0,,,,", "Line 4: latitude is nan"),
        ("B,b,north,0,,,,", "Line 4: latitude is 'north'"),
        ("B,b,,,,,,", "Line 4: B needs a latitude"),
        ("B,,1,0,,,,", "Line 4: camera is empty"),
        ("B,b,1,0,1.236,,,", "may or may not be thousands"),
        ("B,b,1,0,,,,Lisbon", "not a time zone"),
        ("São Brás,b,38,-7.9,,,,", "São Brás has another latitude on line 2"),
        ("B,SB-N,1,0,,,,", "sb-n has another site on line 2"),
        ("B,b,1,5,0,5,100,0,60,UTC", "Line 4 has more cells"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_imported(row, cause):
    with pytest.raises(InputError, match=cause):
        import_cameras(CLEAN + row)
    assert fleet() == []


@pytest.mark.parametrize(
    ("text", "cause"), [("", "lacks site"), ("site,camera\n", "lacks latitude"), (HEADER, "no cameras")]
)
def test_a_file_that_is_no_camera_list_says_so(text, cause):
    with pytest.raises(InputError, match=cause):
        import_cameras(text)
