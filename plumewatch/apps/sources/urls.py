from django.urls import include, path

urlpatterns = [
    path("pyronear/", include("plumewatch.apps.sources.pyronear")),
]
