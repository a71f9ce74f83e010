from django.urls import path

from plumewatch.apps.sensitivity.api import Sensitivity
from plumewatch.apps.sensitivity.views import sensitivity

urlpatterns = [
    path("api/v1/sensitivity/", Sensitivity.as_view(), name="sensitivity-api"),
    path("setup/cameras/<int:pk>/sensitivity/", sensitivity, name="sensitivity"),
    path("setup/sensitivity/", sensitivity, name="sensitivity"),
]
