from tests.support.roles import CURATORS, NOBODY, PEOPLE

ROUTES = [
    (CURATORS, NOBODY, "/review/ /find/ /spot-checks/"),
    (PEOPLE, CURATORS, "~reviews/ ~reviews/#/loop/ ~spot-checks/ ~spot-checks/draw/ ~spot-checks/#/answer/"),
    (PEOPLE, CURATORS, "~spot-checks/#/loop/"),
]
