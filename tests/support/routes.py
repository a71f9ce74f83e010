"""Who may use each address. A route that is missing here fails the tests."""

import re

from django.urls import get_resolver

ADMIN = {"admin"}
OPERATORS = ADMIN | {"operator", "limited operator"}
NETWORK_CURATORS = ADMIN | {"curator"}
CURATORS = NETWORK_CURATORS | {"limited curator"}
PEOPLE = OPERATORS | CURATORS
UNLIMITED = NETWORK_CURATORS | {"operator"}
CAMERA = {"camera"}
ANYONE = PEOPLE | CAMERA | {"stranger"}
NOBODY = set()

# Those who may read, those who may write, and the routes. `~` is `api/v1/`, and `#` a record's id.
_TABLE = [
    (ANYONE, NOBODY, "/healthz /readyz /pyronear/status"),
    (ANYONE, NOBODY, "/login/ /login/code/ /login/sso/ /login/sso/return/ /login/#/"),
    (PEOPLE, NOBODY, "/logout/"),
    (PEOPLE, NOBODY, "/ /pulse/ /password/ /two-step/ /alarms/ /alarms/#/ /map/ /map/relief/#/#/#.png /quiet/ /log/"),
    (PEOPLE, NOBODY, "/incidents/ /incidents/#/ /incidents/#/report/ /cameras/ /cameras/#/steering/ /wall/ /views/#/"),
    (PEOPLE, NOBODY, "/sequences/ /sequences/#/ /messages/ /api/schema/ /api/docs/"),
    (CURATORS, NOBODY, "/review/ /find/ /spot-checks/ /sequences/#/labels/"),
    (NETWORK_CURATORS, NOBODY, "/datasets/ /datasets/#/ /datasets/#/since/#/"),
    (ADMIN, NOBODY, "/map/data/ /views/#/masks/ /views/#/calibration/ /models/ /models/#/ /comparisons/#/clips/#/"),
    (ADMIN, NOBODY, "/rules/ /rules/new/ /rules/#/ /setup/ /setup/cameras/new/ /setup/cameras/#/ /setup/import/"),
    (ADMIN, NOBODY, "/setup/people/ /setup/people/#/sites/ /setup/storage/ /setup/system/"),
    (ADMIN, NOBODY, "/setup/sensitivity/ /setup/cameras/#/sensitivity/"),
    (ADMIN, ADMIN, "~sensitivity/"),
    (UNLIMITED, NOBODY, "/metrics"),
    (PEOPLE, ADMIN, "~sites/ ~sites/#/ ~sites/#/coverage/ ~cameras/ ~cameras/#/ ~masks/ ~masks/#/"),
    (PEOPLE, ADMIN, "~views/ ~views/#/ ~views/#/accept/ ~views/#/calibrate/ ~views/#/coverage/"),
    (PEOPLE, ADMIN, "~terrain/ ~terrain/#/ ~layers/ ~layers/#/ ~layers/#/geojson/"),
    (PEOPLE, NOBODY, "~map/covering/ ~map/masts/ ~map/situation/ ~notices/ ~notices/#/ ~log/ ~log/#/"),
    (PEOPLE, ADMIN | CAMERA, "~frames ~frames/ ~frames/#/ ~frames/#/heat/ ~frames/#/image/"),
    (PEOPLE, OPERATORS, "~alarms/ ~alarms/csv/ ~alarms/geojson/ ~alarms/#/ ~alarms/#/acknowledge/ ~alarms/#/snooze/"),
    (PEOPLE, OPERATORS, "~alarms/#/source/ ~cameras/#/steer/ ~snoozes/ ~snoozes/#/ ~burns/ ~burns/#/"),
    (PEOPLE, OPERATORS, "~incidents/ ~incidents/#/ ~incidents/#/merge/ ~incidents/#/notes/ ~incidents/#/pin/"),
    (PEOPLE, OPERATORS, "~incidents/#/split/ ~deliveries/ ~deliveries/#/ ~deliveries/#/retry/"),
    (PEOPLE, PEOPLE, "~alarms/#/undo/ ~verdicts/ ~verdicts/#/"),
    (PEOPLE, CURATORS, "~sequences/ ~sequences/#/ ~reviews/ ~reviews/#/loop/ ~labels/#/ ~labels/#/propose/"),
    (PEOPLE, CURATORS, "~labels/#/trace/ ~spot-checks/ ~spot-checks/draw/ ~spot-checks/#/answer/ ~spot-checks/#/loop/"),
    (UNLIMITED, NETWORK_CURATORS, "~datasets/ ~datasets/import/ ~datasets/#/ ~datasets/#/diff/ ~datasets/#/export/"),
    (UNLIMITED, NETWORK_CURATORS, "~jobs/ ~jobs/#/ ~jobs/#/cancel/ ~jobs/#/file/"),
    (UNLIMITED, ADMIN, "~jobs/#/resume/ ~promotions/ ~promotions/#/ ~promotions/#/roll-back/"),
    (UNLIMITED, ADMIN, "~models/ ~models/schedule/ ~models/import/ ~models/train/ ~models/tune/ ~models/#/"),
    (UNLIMITED, ADMIN, "~models/#/compare/ ~models/#/file/ ~models/#/shadow/"),
    (ADMIN, ADMIN, "~rules/ ~rules/#/ ~rules/#/test/ ~fleet/ ~fleet/csv/ ~fleet/import/ ~fleet/test/ ~fleet/xlsx/"),
    (ADMIN, ADMIN, "~users/ ~users/#/ ~users/#/link/ ~users/#/two-step/ ~users/#/sites/ ~tokens/ ~tokens/#/"),
    (NOBODY, PEOPLE | CAMERA, "~detect/"),
    (CAMERA, CAMERA, "/pyronear~login/validate /pyronear~poses/ /pyronear~poses/#/image /pyronear~cameras/image"),
    (CAMERA, CAMERA, "/pyronear~poses/#/occlusion_masks /pyronear~cameras/heartbeat /pyronear~detections/"),
]
ALLOWED = {
    route.replace("~", "/api/v1/"): (readers, writers)
    for readers, writers, routes in _TABLE
    for route in routes.split()
}
SOCKETS = {"/api/v1/live/": PEOPLE, "/": NOBODY}


def served(patterns=None, prefix="/"):
    """Each route that the server has, with its methods."""
    routes = {}
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<[^>]+>", "#", str(entry.pattern))
        if hasattr(entry, "url_patterns"):
            routes |= served(entry.url_patterns, route)
        else:
            view = getattr(entry, "callback", None)
            handled = getattr(view, "actions", None) or dir(getattr(view, "cls", None))
            routes[route] = [name for name in ("get", "post", "put", "patch", "delete") if name in handled] or ["get"]
    return routes
