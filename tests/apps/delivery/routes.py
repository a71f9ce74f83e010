from tests.support.roles import NOBODY, PEOPLE

ROUTES = [
    (PEOPLE, NOBODY, "~alarms/#/clip/"),
]
