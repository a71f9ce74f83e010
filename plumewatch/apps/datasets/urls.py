from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.datasets import api, views

router = SimpleRouter(use_regex_path=False)
router.register("datasets", api.Datasets)

urlpatterns = [
    path("datasets/", views.dataset_list, name="datasets"),
    path("datasets/<int:pk>/", views.dataset, name="dataset"),
    path("datasets/<int:pk>/since/<int:since>/", views.difference, name="difference"),
]
