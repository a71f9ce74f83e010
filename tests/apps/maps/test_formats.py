import gzip
import io
import zipfile

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from plumewatch.apps.maps.layers import clean_layer
from plumewatch.apps.maps.terrain import terrain_near
from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.relief import ground_heights

RING = "<LinearRing><coordinates>{}</coordinates></LinearRing>"
KML = f"""
<?xml version="1.0" encoding="ENCODING"?>
<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"><Document><Folder>
<name>Not a label</name>
<Placemark><name><![CDATA[Depósito]]></name><Point><coordinates> -8, 40, 512 </coordinates></Point></Placemark>
<Placemark><name>No geometry</name></Placemark>
<Placemark><ExtendedData><SchemaData><SimpleData name="NOME">Serra</SimpleData></SchemaData></ExtendedData><Polygon>
  <outerBoundaryIs>{RING.format("-8,40,0 -7,40,0 -7,41,0 -8,40,0")}</outerBoundaryIs>
  <innerBoundaryIs>{RING.format("-7.2,40.1 -7.1,40.1 -7.1,40.2 -7.2,40.1")}</innerBoundaryIs>
</Polygon></Placemark>
<Placemark><name>Road</name><MultiGeometry><Point><coordinates>-8,40</coordinates></Point>
  <LineString><coordinates>-8,40
  -8.1,40.1</coordinates></LineString></MultiGeometry></Placemark>
<Placemark><gx:Track><gx:coord>-8 40 5</gx:coord><gx:coord>-8.1 40 5</gx:coord></gx:Track></Placemark>
</Folder></Document></kml>"""


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def kml(encoding):
    return KML.strip().replace("ENCODING", encoding).encode(encoding)


@pytest.mark.parametrize(
    "content",
    [
        b"\n" + kml("utf-8"),
        b"\xef\xbb\xbf" + kml("utf-8"),
        kml("utf-16"),
        kml("cp1252"),
        zipped("doc.kml", kml("utf-8")),
    ],
    ids=["utf-8", "marked", "utf-16", "windows", "kmz"],
)
def test_a_layer_as_google_earth_and_gis_programs_save_it(content):
    tank, district, road, track = features = clean_layer(content)
    assert [one["properties"]["label"] for one in features] == ["Depósito", "Serra", "Road", ""]
    assert (tank["geometry"]["coordinates"], len(district["geometry"]["coordinates"])) == ((-8, 40), 2)
    assert [part["type"] for part in road["geometry"]["geometries"]] == ["Point", "LineString"]
    assert track["geometry"]["coordinates"] == ((-8, 40), (-8.1, 40))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<kml/>", "nothing to draw"),
        (b"<gpx/>", "XML, but not KML"),
        (kml("utf-8")[:-30], "not valid KML"),
        (b'<!DOCTYPE kml [<!ENTITY a "b">]><kml>&a;</kml>', "not valid KML"),
        (b"<kml><NetworkLink/></kml>", "only links"),
        (kml("utf-8").replace(b"-8.1,40.1", b"west"), "Placemark 4 has coordinates"),
        (zipped("roads.shp", ""), "no KML in it"),
        (zipped("doc.kml", kml("utf-8"))[:-40], "damaged"),
        (zipped("doc.kml", bytes(33 * 2**20)), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_kml_names_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        clean_layer(content)


@pytest.fixture
def add(api):
    return lambda name, content: api("admin").post("/api/v1/terrain/", {"file": SimpleUploadedFile(name, content)})


def tile():
    """Rows run from north to south. It has a summit at 33.75 N, 116.5 W, and a void at its middle."""
    heights = np.full((1201, 1201), 300, ">i2")
    heights[300, 600], heights[590:610, 590:610] = 1800, -32768
    return heights.tobytes()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("N33W117.hgt", bytes),
        ("n33w117.HGT.gz", gzip.compress),
        ("N33W117.SRTMGL3.hgt.zip", lambda content: zipped("N33W117.hgt", content)),
    ],
)
def test_an_srtm_tile_lies_where_its_name_says(add, name, pack):
    added = add(name, pack(tile())).json()
    assert (added["south"], added["west"], added["cell_m"]) == pytest.approx((33, -117, 92.67), abs=0.01)
    heights = ground_heights(terrain_near(Place(33.5, -116.5)), [-116.5] * 3, [33.75, 33.25, 33.5])
    assert heights == pytest.approx([1800, 300, np.nan], abs=0.1, nan_ok=True)


def test_like_tiles_of_two_places_are_two_tiles(add):
    assert [add(name, tile()).json()["id"] for name in ("N33W117.hgt", "S01E009.hgt", "N33W117.hgt")] == [1, 2, 1]


@pytest.mark.parametrize(
    ("name", "cause"), [("hills.hgt", "must say where"), ("N33W117.hgt", "not a whole"), ("N33W117.zip", "damaged")]
)
def test_a_bad_tile_names_its_cause(add, name, cause):
    assert cause in add(name, tile()[:-2]).json()["detail"]
