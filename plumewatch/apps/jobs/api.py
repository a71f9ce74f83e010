from typing import Any

from django.http import Http404, StreamingHttpResponse
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.jobs import services
from plumewatch.apps.jobs.models import Job
from plumewatch.core.storage import store
from plumewatch.web.api import AnyAccept
from plumewatch.web.downloads import download


class JobSerializer(serializers.ModelSerializer[Job]):
    user = serializers.CharField(source="user.username", allow_null=True)
    file = serializers.SerializerMethodField(help_text="Where to fetch what it wrote, for a week.")

    class Meta:
        model = Job
        fields = [
            *["id", "task", "title", "user", "status", "step", "done", "total", "notices", "outcome", "result", "file"],
            *["created_at", "finished_at"],
        ]

    def get_file(self, job: Job) -> str | None:
        return reverse("api:job-file", args=[job.pk]) if job.download else None


class Jobs(viewsets.ReadOnlyModelViewSet[Job]):
    """Long work, the newest first. Poll one for its progress."""

    queryset = Job.objects.select_related("user")
    serializer_class = JobSerializer
    filterset_fields = ["task", "status"]
    writers = [Role.CURATOR]
    spans_all_sites = True

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """Stop it. Nothing of a cancelled import is kept."""
        services.cancel(self.get_object(), person(request))
        return Response(JobSerializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(["POST"], detail=True, writers=[])
    def resume(self, request: Request, **kwargs: Any) -> Response:
        """Go on with a training run that failed or was cancelled, from its checkpoints."""
        services.resume(self.get_object(), person(request))
        return Response(JobSerializer(self.get_object()).data)

    @extend_schema(responses={(200, "application/zip"): bytes})
    @action(detail=True, content_negotiation_class=AnyAccept)
    def file(self, request: Request, **kwargs: Any) -> StreamingHttpResponse:
        """What it wrote."""
        if not (name := self.get_object().download) or not (file := store().path(name)).is_file():
            raise Http404("This job has no file, or has it no longer.")
        return download(file)


STARTS_A_JOB = {202: JobSerializer}


def started(job: Job) -> Response:
    return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)
