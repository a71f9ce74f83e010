from tests.support.roles import ADMIN, NETWORK_CURATORS, UNLIMITED

ROUTES = [
    (UNLIMITED, NETWORK_CURATORS, "~jobs/ ~jobs/#/ ~jobs/#/cancel/ ~jobs/#/file/"),
    (UNLIMITED, ADMIN, "~jobs/#/resume/"),
]
