from tests.support.roles import NETWORK_CURATORS, NOBODY, UNLIMITED

ROUTES = [
    (NETWORK_CURATORS, NOBODY, "/datasets/ /datasets/#/ /datasets/#/since/#/"),
    (UNLIMITED, NETWORK_CURATORS, "~datasets/ ~datasets/import/ ~datasets/#/ ~datasets/#/diff/ ~datasets/#/export/"),
]
