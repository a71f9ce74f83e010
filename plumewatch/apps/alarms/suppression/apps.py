from django.apps import AppConfig


class Config(AppConfig):
    name = "plumewatch.apps.alarms.suppression"
    # It names the tables and the migrations that installations have.
    label = "quieting"
