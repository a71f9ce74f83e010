from tests.support.roles import CURATORS, NOBODY, PEOPLE

ROUTES = [
    (PEOPLE, NOBODY, "/sequences/ /sequences/#/"),
    (CURATORS, NOBODY, "/sequences/#/labels/"),
    (PEOPLE, CURATORS, "~sequences/ ~sequences/#/ ~labels/#/ ~labels/#/propose/ ~labels/#/trace/"),
]
