from tests.support.roles import ADMIN, CAMERA, PEOPLE

ROUTES = [
    (PEOPLE, ADMIN | CAMERA, "~frames ~frames/ ~frames/#/ ~frames/#/heat/ ~frames/#/image/ ~frames/#/panorama/"),
]
