from tests.support.roles import ADMIN, NOBODY, PEOPLE

ROUTES = [
    (PEOPLE, NOBODY, "/map/relief/#/#/#.png"),
    (ADMIN, NOBODY, "/map/data/"),
    (PEOPLE, ADMIN, "~terrain/ ~terrain/#/ ~layers/ ~layers/#/ ~layers/#/geojson/"),
]
