from django.apps import AppConfig


class Config(AppConfig):
    name = "plumewatch.apps.frames"
    # It names the tables and the migrations that installations have.
    label = "sequences"
