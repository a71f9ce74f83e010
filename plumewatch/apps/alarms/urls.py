from django.urls import path

from plumewatch.apps.alarms import views

urlpatterns = [
    path("", views.console, name="console"),
    path("alarms/", views.history, name="history"),
    path("alarms/<int:pk>/", views.console, name="alarm"),
    path("alarms/<int:pk>/answer/", views.answer, name="answer"),
]
