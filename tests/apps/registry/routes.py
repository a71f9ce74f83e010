from tests.support.roles import ADMIN, NOBODY, UNLIMITED

ROUTES = [
    (ADMIN, NOBODY, "/models/ /models/#/ /comparisons/#/clips/#/"),
    (UNLIMITED, ADMIN, "~promotions/ ~promotions/#/ ~promotions/#/roll-back/ ~models/ ~models/schedule/"),
    (UNLIMITED, ADMIN, "~models/import/ ~models/train/ ~models/tune/ ~models/#/ ~models/#/compare/ ~models/#/file/"),
    (UNLIMITED, ADMIN, "~models/#/shadow/"),
]
