from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.maps import api, views

router = SimpleRouter(use_regex_path=False)
router.register("terrain", api.Terrain, "terrain")
router.register("layers", api.Layers)

urlpatterns = [
    path("map/data/", views.map_data, name="map-data"),
    path("map/relief/<int:zoom>/<int:column>/<int:row>.png", views.relief),
]
