from tests.support.roles import ADMIN, NOBODY

ROUTES = [
    (ADMIN, NOBODY, "/setup/sensitivity/ /setup/cameras/#/sensitivity/"),
    (ADMIN, ADMIN, "~sensitivity/"),
]
