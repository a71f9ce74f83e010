from tests.support.roles import ADMIN, NOBODY, PEOPLE

ROUTES = [
    (PEOPLE, NOBODY, "~alarms/#/clip/"),
    (ADMIN, ADMIN, "/feed/ ~feed/tokens/ ~feed/tokens/#/"),
    # No role opens these: only a feed token does, or a signature.
    (NOBODY, NOBODY, "/feed/fires.geojson /feed/bearings.geojson /feed/ellipses.geojson"),
    (NOBODY, NOBODY, "/feed/fires.kml /feed/live.kml /picture.jpg"),
]
