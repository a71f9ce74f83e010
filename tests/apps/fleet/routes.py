from tests.support.roles import ADMIN, NOBODY, OPERATORS, PEOPLE

ROUTES = [
    (ADMIN, NOBODY, "/views/#/calibration/ /setup/ /setup/cameras/new/ /setup/cameras/#/ /setup/import/"),
    (PEOPLE, ADMIN, "~sites/ ~sites/#/ ~sites/#/coverage/ ~cameras/ ~cameras/#/ ~views/ ~views/#/ ~views/#/accept/"),
    (ADMIN, NOBODY, "/setup/sites/ /setup/sites/#/ /setup/skylines/"),
    (PEOPLE, ADMIN, "~views/#/skyline/"),
    (PEOPLE, ADMIN, "~views/#/calibrate/ ~views/#/coverage/ ~cameras/#/archive/ ~cameras/#/unarchive/"),
    (PEOPLE, OPERATORS, "~cameras/#/steer/"),
    (ADMIN, ADMIN, "~fleet/ ~fleet/csv/ ~fleet/import/ ~fleet/skylines/ ~fleet/test/ ~fleet/xlsx/ ~retention/"),
]
