from django.db import models
from django.utils.translation import gettext_lazy as _

from plumewatch.core.scope import Scope
from plumewatch.web.validators import printable


class TerrainFile(models.Model):
    name = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, unique=True)
    file = models.CharField(max_length=200)
    west = models.FloatField()
    south = models.FloatField()
    east = models.FloatField()
    north = models.FloatField()
    cell_m = models.FloatField()

    class Meta:
        verbose_name = _("terrain file")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q()


class Layer(models.Model):
    """The service's own features: districts, roads, water points."""

    name = models.CharField(max_length=100, validators=[printable])
    colour = models.CharField(max_length=7, default="#2f7de1")
    count = models.PositiveIntegerField()
    geojson = models.TextField()

    class Meta:
        verbose_name = _("map layer")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q()
