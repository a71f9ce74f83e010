from tests.support.roles import NOBODY, OPERATORS

ROUTES = [
    # Only a box may, and an ordinary camera's token is not one.
    (NOBODY, NOBODY, "/edge/v1/report/ /edge/v1/frames/ /edge/v1/cameras/#/model/"),
    (NOBODY, OPERATORS, "~views/#/live/"),
]
