from tests.support.roles import ADMIN, ANYONE, NOBODY, PEOPLE

ROUTES = [
    (ANYONE, NOBODY, "/login/ /login/code/ /login/sso/ /login/sso/return/ /login/#/"),
    (PEOPLE, NOBODY, "/logout/ /password/ /two-step/"),
    (ADMIN, NOBODY, "/setup/people/ /setup/people/#/sites/"),
    (ADMIN, ADMIN, "~users/ ~users/#/ ~users/#/link/ ~users/#/two-step/ ~users/#/sites/ ~tokens/ ~tokens/#/"),
]
