from django.urls import path

from plumewatch.apps.sequences import views

urlpatterns = [
    path("sequences/", views.sequence_list, name="sequences"),
    path("sequences/<int:pk>/", views.sequence_detail, name="sequence"),
]
