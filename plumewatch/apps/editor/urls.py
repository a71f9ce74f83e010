from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.editor import api, views

router = SimpleRouter(use_regex_path=False)
router.register("sequences", api.Sequences)
router.register("labels", api.Labels, "labels")

urlpatterns = [
    path("sequences/", views.sequence_list, name="sequences"),
    path("sequences/<int:pk>/", views.sequence_detail, name="sequence"),
    path("sequences/<int:pk>/labels/", views.editor, name="editor"),
]
