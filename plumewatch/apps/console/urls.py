from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.console import api
from plumewatch.apps.console.views import alarms, cameras, history, incidents, maps, steering

router = SimpleRouter(use_regex_path=False)
router.register("map", api.Map, "map")

urlpatterns = [
    path("", alarms.console, name="console"),
    path("pulse/", alarms.pulse, name="pulse"),
    path("alarms/", history.history, name="history"),
    path("alarms/<int:pk>/", alarms.console, name="alarm"),
    path("incidents/", incidents.handover, name="incidents"),
    path("incidents/<int:pk>/", incidents.incident_page, name="incident"),
    path("incidents/<int:pk>/report/", incidents.report, name="report"),
    path("map/", maps.map_page, name="map"),
    path("cameras/", cameras.camera_list, name="cameras"),
    path("notices/", cameras.notices, name="notices"),
    path("wall/", cameras.wall, name="wall"),
    path("views/<int:pk>/", cameras.view_detail, name="view"),
    path("cameras/<int:pk>/steering/", steering.steering, name="steering"),
]
