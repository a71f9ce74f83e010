from django.urls import include, path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.edge import api
from plumewatch.apps.edge.protocol import PATH

router = SimpleRouter(use_regex_path=False)
router.register("views", api.LivePictures, basename="edge-view")

from_boxes = [
    path("report/", api.Reports.as_view()),
    path("frames/", api.Frames.as_view()),
    path("cameras/<int:camera>/model/", api.LiveModel.as_view()),
]
urlpatterns = [path(PATH, include(from_boxes))]
