import json
import tempfile
from pathlib import Path
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request

from plumewatch.apps.audit.api import Audited
from plumewatch.apps.maps.layers import clean_layer
from plumewatch.apps.maps.models import Layer, TerrainFile
from plumewatch.apps.maps.terrain import add_terrain
from plumewatch.core.storage import store
from plumewatch.web.api import AnyAccept


class TerrainSerializer(serializers.ModelSerializer[TerrainFile]):
    file = serializers.FileField(
        write_only=True, help_text="A GeoTIFF of heights or an SRTM `.hgt` tile, up to 64 MiB."
    )

    class Meta:
        model = TerrainFile
        read_only_fields = ["name", "west", "south", "east", "north", "cell_m"]
        fields = ["id", "file", *read_only_fields]

    def create(self, validated_data: dict[str, Any]) -> TerrainFile:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "terrain.tif").write_bytes(validated_data["file"].read())
            return add_terrain(path, validated_data["file"].name)


class LayerSerializer(serializers.ModelSerializer[Layer]):
    file = serializers.FileField(write_only=True, help_text="GeoJSON, KML or KMZ, up to 32 MiB.")
    colour = serializers.RegexField(r"^#[0-9a-fA-F]{6}$", default="#2f7de1")

    class Meta:
        model = Layer
        fields = ["id", "name", "colour", "file", "count"]
        read_only_fields = ["count"]

    def create(self, validated_data: dict[str, Any]) -> Layer:
        drawn = clean_layer(validated_data.pop("file").read())
        geojson = json.dumps({"type": "FeatureCollection", "features": drawn})
        return Layer.objects.create(count=len(drawn), geojson=geojson, **validated_data)


class Terrain(Audited, mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[TerrainFile]):
    """Height models, with which one mast can place a fire."""

    queryset = TerrainFile.objects.all()
    serializer_class = TerrainSerializer

    def perform_destroy(self, instance: TerrainFile) -> None:
        super().perform_destroy(instance)
        store().delete([instance.file])


class Layers(Audited, mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Layer]):
    """The service's own map layers."""

    queryset = Layer.objects.defer("geojson")
    serializer_class = LayerSerializer

    @extend_schema(responses={(200, "application/geo+json"): dict})
    @action(detail=True, content_negotiation_class=AnyAccept)
    def geojson(self, request: Request, pk: str) -> HttpResponse:
        headers = {"Cache-Control": "private, max-age=3600"}
        return HttpResponse(self.get_object().geojson, "application/geo+json", headers=headers)
