from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.console.situation import situation
from plumewatch.apps.maps import coverage
from plumewatch.apps.maps.coverage import views_covering
from plumewatch.web.api import PlaceField, valid
from plumewatch.web.site_filter import scope_of


class PlaceSerializer(serializers.Serializer[Any]):
    place = PlaceField()


class CoverSerializer(serializers.Serializer[Any]):
    view = serializers.IntegerField(source="view.pk")
    camera = serializers.CharField(source="view.camera.name")
    preset = serializers.CharField(source="view.preset")
    bearing = serializers.FloatField()
    distance_m = serializers.FloatField()
    x = serializers.FloatField(help_text="Where in the picture to look.")
    y = serializers.FloatField(allow_null=True)
    hidden_m = serializers.FloatField(allow_null=True, help_text="How high smoke must rise to be seen.")


class Map(viewsets.ViewSet):
    @extend_schema(responses=dict)
    @action(detail=False)
    def masts(self, request: Request) -> Response:
        """Every site that has a position, as GeoJSON."""
        return Response(coverage.masts(scope_of(request)))

    @extend_schema(responses=dict)
    @action(detail=False)
    def situation(self, request: Request) -> Response:
        """The newest open incidents with their bearings and ellipses, and planned burns, as GeoJSON."""
        return Response(situation(scope_of(request)))

    @extend_schema(parameters=[PlaceSerializer], responses=CoverSerializer(many=True))
    @action(detail=False)
    def covering(self, request: Request) -> Response:
        """The views that look at a place."""
        return Response(
            CoverSerializer(views_covering(scope_of(request), **valid(PlaceSerializer, request)), many=True).data
        )
