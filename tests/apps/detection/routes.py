from tests.support.roles import CAMERA, NOBODY, PEOPLE

ROUTES = [
    (NOBODY, PEOPLE | CAMERA, "~detect/"),
]
