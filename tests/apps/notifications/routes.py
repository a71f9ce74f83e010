from tests.support.roles import ADMIN, NOBODY, OPERATORS, PEOPLE

ROUTES = [
    (PEOPLE, NOBODY, "/messages/"),
    (ADMIN, NOBODY, "/rules/ /rules/new/ /rules/#/"),
    (PEOPLE, OPERATORS, "~deliveries/ ~deliveries/#/ ~deliveries/#/retry/ ~deliveries/#/dismiss/"),
    (ADMIN, ADMIN, "~rules/ ~rules/#/ ~rules/#/test/ ~rules/preview/"),
]
