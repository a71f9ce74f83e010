from django.urls import path

from plumewatch.apps.operations import views

urlpatterns = [
    path("healthz", views.healthz),
    path("readyz", views.readyz),
    path("metrics", views.Metrics.as_view()),
    path("pyronear/status", views.healthz),
    path("setup/storage/", views.storage, name="storage"),
    path("setup/system/", views.system, name="system"),
]
