import io
from itertools import dropwhile

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.fleet.columns import LAYOUT
from plumewatch.apps.fleet.imports import import_fleet
from plumewatch.apps.sources.models import Connection
from plumewatch.core.errors import InputError
from plumewatch.core.tables import read_table
from tests.support.fleet import import_cameras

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


def test_positions_may_be_in_degrees_and_minutes():
    rows = [
        'A,a,"40°19\'18.8""N","7°36\'46.4""W"',
        "B,b,N40 03.264,W8 09.222",
        "C,c,40.1234N,008.5678W",
        "D,d,0 30,-0 30",
    ]
    import_cameras("\n".join(["site,camera,latitude,longitude", *rows]))
    places = [(round(row[1], 5), round(row[2], 5)) for row in fleet()]
    assert places == [(40.32189, -7.61289), (40.0544, -8.1537), (40.1234, -8.5678), (0.5, -0.5)]


def test_a_list_is_checked_before_the_write_lock_is_taken_and_then_written_in_a_few_statements():
    def statements(azimuth, **options):
        rows = "".join(f"Mast {number},cam-{number},40,-8,,{azimuth},60,\n" for number in range(60))
        with CaptureQueriesContext(connection) as queries:
            import_fleet(read_table((HEADER + rows).encode(), LAYOUT), **options)
        kinds = [query["sql"].split()[0] for query in queries]
        return list(dropwhile("SELECT".__eq__, kinds))

    assert statements(10, preview=True) == statements(400) == []
    assert 0 < len(statements(10)) < 12
    assert 0 < len(statements(20)) < 12
    assert set(Camera.objects.values_list("azimuth", flat=True)) == {20}
    assert statements(20) == []


def test_importing_again_changes_only_what_differs():
    import_cameras(CLEAN)
    assert import_cameras(CLEAN) == {"unchanged": 2}
    assert import_cameras(CLEAN.replace(",180,", ",175,")) == {"unchanged": 1, "changed": 1}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("B,b,91,0,,,,", "Line 4: latitude: 91.0 is refused"),
        ("São Brás,b,NaN,0,,,,", "Line 4: latitude: 'NaN' is not a number"),
        ("B,b,1,0,,inf,,", "Line 4: azimuth: 'inf' is not a number"),
        ("B,b,40,(7.9),,,,", "Line 4: longitude: .* is not a number"),
        ("B,b,8.5W,40.1N,,,,", "Line 4: latitude: Its compass letter must be N or S"),
        ("B,b,40 61.5,0,,,,", "Line 4: latitude: Minutes and seconds stay below 60"),
        (f"B,{'b' * 101},1,0,,,,", "Line 4: camera: .* at most 100 characters"),
        ("B,b,north,0,,,,", "Line 4: latitude: 'north' is not a number"),
        ("B,b,,,,,,", "Line 4: latitude: B needs a latitude"),
        ("B,,1,0,,,,", "Line 4: camera: It is empty"),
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
    ("text", "cause"), [("", "lacks camera"), ("site,camera\nA,a", "needs a latitude"), (HEADER, "no cameras")]
)
def test_a_file_that_is_no_camera_list_says_so(text, cause):
    with pytest.raises(InputError, match=cause):
        import_cameras(text)


LOGINS = (
    "site,camera,latitude,longitude,source,url,username,password\n"
    "A,=north,40,-8,,rtsp://viewer:s3cret%40a@192.0.2.7/stream1,,\n"
    "A,east,40,-8,,http://192.0.2.8/snap?user=admin&pwd=s3cret-b,,\n"
    "A,south,40,-8,FTPS,,,s3cret  ½\n"
)


def logins():
    return [(one.source, one.url, one.username, one.password) for one in Connection.objects.order_by("pk")]


def test_sources_are_told_from_the_url_and_passwords_are_kept_exactly():
    import_cameras(LOGINS)
    assert logins() == [
        ("stream", "rtsp://192.0.2.7/stream1", "viewer", "s3cret@a"),
        ("snapshot", "http://192.0.2.8/snap?user=admin&pwd=s3cret-b", "", ""),
        ("ftp", "", "", "s3cret  ½"),
    ]
    assert import_cameras(LOGINS) == {"unchanged": 3}


def test_no_password_is_stored_plain_or_reaches_a_page_the_api_or_an_export(signed_in):
    import_cameras(LOGINS)
    paths = [
        "/setup/",
        "/log/",
        "/api/v1/cameras/",
        "/api/v1/fleet/csv/",
        *(f"/setup/cameras/{pk}/" for pk in (1, 2, 3)),
    ]
    shown = [signed_in("admin").get(path).text for path in paths]
    assert "pwd=***" in shown[3]
    assert "s3cret" not in str([shown, list(Connection.objects.values())])


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_an_export_imports_back_unchanged(signed_in, kind):
    import_cameras(LOGINS)
    import_cameras(CLEAN)
    before, exported = logins(), signed_in("admin").get(f"/api/v1/fleet/{kind}/").content
    answer = signed_in("admin").post("/api/v1/fleet/import/", {"file": SimpleUploadedFile("list", exported)}).json()
    assert (answer["counts"], logins()) == ({"unchanged": 5}, before)


def test_a_workbook_with_a_cover_sheet_a_title_and_numbers_for_text():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Fleet of 2026"])
    sheet = book.create_sheet()
    for row in [
        ["Cameras"],
        [],
        ["Site", "Camera", "Latitude", "Longitude", "Source", "Password"],
        ["A", 101, 40.5, -8, "ftp", 123456],
    ]:
        sheet.append(row)
    book.save(content)
    import_cameras(content.getvalue())
    assert (Camera.objects.get().name, logins()) == ("101", [("ftp", "", "", "123456")])
    with pytest.raises(InputError, match="not an xlsx workbook"):
        import_cameras(content.getvalue()[:500])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A,x,40,-8,snapshot,file:///s3cret,,", "start with http://"),
        ("A,x,40,-8,,http://admin:2024/s3cret@192.0.2.7/snap,,", "an @ after its host"),
        ("A,x,40,-8,stream,,,", "must be whole"),
        ("A,x,40,-8,pigeon,,,", "source: It is none of"),
        ("A,x,40,-8,ftp,,,", "needs a password"),
        ("A,x,40,-8,ftp,,SOUTH,s3cret", "already has the FTP user name"),
        ("A,x,40,-8,folder,pictures,,", "whole path"),
        ("A,=north,40,-8,,rtsp://192.0.2.99/stream1,,", "enter its password again"),
    ],
)
def test_a_faulty_connection_is_named_without_its_secret(row, cause):
    import_cameras(LOGINS)
    with pytest.raises(InputError, match=f"Line 2: .*{cause}") as refusal:
        import_cameras(LOGINS.splitlines()[0] + "\n" + row)
    assert "s3cret" not in str(refusal.value)


def test_a_preview_reports_each_row_and_keeps_nothing(signed_in):
    file = SimpleUploadedFile("list.csv", (CLEAN + "B,b,91,0,,,,").encode())
    answer = signed_in("admin").post("/api/v1/fleet/import/", {"file": file, "preview": True}).json()
    assert ([(row["line"], row["result"]) for row in answer["rows"]], fleet()) == (
        [(2, "added"), (3, "added"), (4, "faulty")],
        [],
    )


def test_a_misspelt_column_is_named(api):
    listed = SimpleUploadedFile("list.csv", CLEAN.replace("azimuth", "azimut").encode())
    assert api("admin").post("/api/v1/fleet/import/", {"file": listed, "preview": True}).json()["ignored"] == ["azimut"]
