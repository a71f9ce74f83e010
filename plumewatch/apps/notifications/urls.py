from django.urls import path
from rest_framework.routers import SimpleRouter

from plumewatch.apps.notifications import api, views

router = SimpleRouter(use_regex_path=False)
router.register("rules", api.Rules)
router.register("deliveries", api.Deliveries)

urlpatterns = [
    path("messages/", views.outbox, name="outbox"),
    path("rules/", views.rules, name="rules"),
    path("rules/new/", views.rule_form, name="new-rule"),
    path("rules/<int:pk>/", views.rule_form, name="rule"),
]
