from tests.support.roles import ADMIN, ANYONE, NOBODY, PEOPLE, UNLIMITED

ROUTES = [
    (ANYONE, NOBODY, "/healthz /readyz /pyronear/status"),
    (PEOPLE, NOBODY, "/api/schema/ /api/docs/"),
    (ADMIN, NOBODY, "/setup/storage/ /setup/system/"),
    (UNLIMITED, NOBODY, "/metrics"),
]
