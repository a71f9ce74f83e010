from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.sensitivity.services import choose, forecast
from plumewatch.vision.tracking.policy import SENSITIVITIES
from plumewatch.web.api import valid
from plumewatch.web.site_filter import Visible


class WhichSerializer(serializers.Serializer[Any]):
    camera = Visible(queryset=Camera.objects.all(), allow_null=True, default=None, help_text="Leave out for all.")


class ChoiceSerializer(WhichSerializer):
    sensitivity = serializers.IntegerField(min_value=min(SENSITIVITIES), max_value=max(SENSITIVITIES))
    keep_own = serializers.BooleanField(default=False, help_text="Leave cameras that are set apart as they are.")
    ask_first = serializers.BooleanField(default=False, help_text="Answer 409 instead of changing such cameras.")


class LevelSerializer(serializers.Serializer[Any]):
    sensitivity = serializers.IntegerField()
    cameras = serializers.IntegerField(help_text="How many are set to it.")
    alarms = serializers.IntegerField()
    alarms_per_day = serializers.FloatField()
    fires_missed = serializers.IntegerField(help_text="Confirmed alarms that it would not open, even raised by hand.")


class ForecastSerializer(serializers.Serializer[Any]):
    days = serializers.FloatField(help_text="How far back the counts go.")
    confirmed_fires = serializers.IntegerField()
    levels = LevelSerializer(many=True)


class Sensitivity(APIView):
    permission_classes = [AdminsOnly]

    @extend_schema(parameters=[WhichSerializer], responses=ForecastSerializer)
    def get(self, request: Request) -> Response:
        """The alarms that each sensitivity would have given in the last week."""
        return Response(ForecastSerializer(forecast(**valid(WhichSerializer, request))).data)

    @extend_schema(request=ChoiceSerializer, responses=ForecastSerializer)
    def post(self, request: Request) -> Response:
        """Set it, from the next frame on."""
        choice = valid(ChoiceSerializer, request)
        choose(**choice, user=person(request))
        return Response(ForecastSerializer(forecast(choice["camera"])).data)
