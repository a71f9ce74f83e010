from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.registry import api, views

router = SimpleRouter(use_regex_path=False)
router.register("models", api.Models)
router.register("promotions", api.Promotions)

urlpatterns = [
    path("models/", views.model_list, name="models"),
    path("models/<int:pk>/", views.model_page, name="model"),
    path("comparisons/<int:pk>/clips/<int:index>/", views.clip, name="clip"),
]
