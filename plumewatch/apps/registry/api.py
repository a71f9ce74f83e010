from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.text import slugify
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.audit.changes import values_of
from plumewatch.apps.audit.services import log_changes
from plumewatch.apps.jobs.api import STARTS_A_JOB, started
from plumewatch.apps.registry import promotion, serializers, services
from plumewatch.apps.registry.models import Deployment, Schedule, StoredModel
from plumewatch.apps.registry.shadow import set_shadow
from plumewatch.apps.registry.storage import archive_of, register_installed
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.model_import.importer import HUB
from plumewatch.web.api import AnyAccept, valid
from plumewatch.web.downloads import download


class Models(viewsets.ReadOnlyModelViewSet[StoredModel]):
    """The registry. Follow what these calls start at `jobs/`."""

    queryset = services.with_flags().prefetch_related("comparisons")
    serializer_class = serializers.ModelSerializer
    spans_all_sites = True

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        register_installed()
        return super().filter_queryset(queryset)

    @extend_schema(request=serializers.TrainingSerializer, responses=STARTS_A_JOB)
    @action(["POST"], detail=False)
    def train(self, request: Request) -> Response:
        """Train a new model on a version's training split, and compare it with the live one."""
        fields = valid(serializers.TrainingSerializer, request)
        version, name, licence = (fields.pop(key) for key in ("version", "name", "licence"))
        return started(services.start_training(Preset.of(**fields), version, name, licence, person(request)))

    @extend_schema(request=serializers.TuningSerializer, responses=STARTS_A_JOB)
    @action(["POST"], detail=False)
    def tune(self, request: Request) -> Response:
        """Fine-tune a model on the labels as they stand, and compare the result. It does not go live."""
        fields = valid(serializers.TuningSerializer, request)
        return started(services.start_tuning(fields["model"], person(request), steps=fields["steps"]))

    @extend_schema(request=serializers.ModelImportSerializer, responses=STARTS_A_JOB)
    @action(["POST"], detail=False, url_path="import", url_name="import")
    def import_files(self, request: Request) -> Response:
        """Import a model. No code in its files is run."""
        claims = valid(serializers.ModelImportSerializer, request)
        repository, file = claims.pop("repository").removeprefix(HUB), claims.pop("file", None)
        uploads = [file] if file else []
        return started(services.start_import(repository and HUB + repository, claims, person(request), uploads=uploads))

    @extend_schema(request=None, responses=STARTS_A_JOB)
    @action(["POST"], detail=True)
    def compare(self, request: Request, pk: str) -> Response:
        """Compare it with each live model, on the labelled sites that neither trained on."""
        return started(services.start_comparison(self.get_object(), person(request)))

    @extend_schema(request=serializers.ShadowSerializer)
    @action(["POST"], detail=True)
    def shadow(self, request: Request, pk: str) -> Response:
        """Run it on live frames without raising alarms, in place of any other that does so; or stop."""
        is_on = valid(serializers.ShadowSerializer, request)["on"]
        set_shadow(self.get_object(), is_on=is_on, user=person(request))
        return Response(serializers.ModelSerializer(self.get_object()).data)

    @extend_schema(responses={(200, "application/zip"): bytes})
    @action(detail=True, content_negotiation_class=AnyAccept)
    def file(self, request: Request, **kwargs: Any) -> StreamingHttpResponse:
        """Its folder, as a zip."""
        model = self.get_object()
        return download(archive_of(model), f"{slugify(model.name) or 'model'}.zip")

    @extend_schema(request=serializers.ScheduleSerializer, responses=serializers.ScheduleSerializer)
    @action(["GET", "PUT"], detail=False)
    def schedule(self, request: Request) -> Response:
        """How often the live model is fine-tuned by itself."""
        schedule = Schedule.current()
        if request.method == "PUT":
            (given := serializers.ScheduleSerializer(schedule, request.data)).is_valid(raise_exception=True)
            before = values_of(schedule, given)
            log_changes(given.save(), before, values_of(schedule, given), person(request))
        return Response(serializers.ScheduleSerializer(schedule).data)


class Promotions(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet[Deployment]):
    """A camera is watched by the model of the latest promotion that covers it and is not rolled back."""

    queryset = Deployment.objects.prefetch_related("cameras")
    serializer_class = serializers.PromotionSerializer
    spans_all_sites = True

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = promotion.promote(**serializer.validated_data, user=person(self.request))

    @extend_schema(request=serializers.RollBackSerializer)
    @action(["POST"], detail=True, url_path="roll-back")
    def roll_back(self, request: Request, pk: str) -> Response:
        """Its cameras go back to the model that they had."""
        undone = promotion.roll_back(
            self.get_object(), person(request), **valid(serializers.RollBackSerializer, request)
        )
        return Response(serializers.PromotionSerializer(undone).data)
