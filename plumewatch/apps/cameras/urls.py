from django.urls import path

from plumewatch.apps.cameras import views

urlpatterns = [
    path("cameras/", views.camera_list, name="cameras"),
    path("views/<int:pk>/", views.view_detail, name="view"),
]
