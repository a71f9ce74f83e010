from dataclasses import replace

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.curation.evidence import Evidence
from plumewatch.apps.curation.services import author_of, save_sheet
from plumewatch.apps.datasets.cleanup import remove_sequence
from plumewatch.apps.editor import tools
from plumewatch.apps.editor.serializers import LabelsSerializer, PlumeSerializer, SequenceSerializer
from plumewatch.apps.editor.services import keep_sequence
from plumewatch.apps.frames.models import Sequence
from plumewatch.web.api import valid


class Labels(viewsets.GenericViewSet[Sequence]):
    """A sequence's labels, by the sequence's id. docs/curating.md describes the sheet."""

    queryset = Sequence.objects.all()
    serializer_class = LabelsSerializer
    writers = [Role.CURATOR]

    def retrieve(self, request: Request, pk: str) -> Response:
        """The sheet, and what it and the verdicts make of each frame."""
        evidence = Evidence.of(self.get_object())
        frames = [
            {
                "id": key,
                "at": frame.at,
                "truth": frame.truth,
                "marks": [mark._asdict() for mark in frame.marks],
                "negatives": [one._asdict() for one in frame.negatives],
            }
            for key, frame in evidence.frames.items()
        ]
        labels = {
            "revision": evidence.labelling.revision,
            "changed_by": author_of(evidence.labelling) if evidence.labelling.revision else None,
            "sheet": replace(evidence.sheet, plumes=tuple(evidence.plumes)),
            "frames": frames,
        }
        return Response(LabelsSerializer(labels).data)

    def update(self, request: Request, pk: str) -> Response:
        """Replace the sheet. If `revision` is not the latest, that answers 409, unless `base` allows a merge."""
        save_sheet(sequence=self.get_object(), user=person(request), **valid(LabelsSerializer, request))
        return self.retrieve(request, pk)

    @action(["POST"], detail=True, serializer_class=PlumeSerializer)
    def trace(self, request: Request, pk: str) -> Response:
        """The plume, followed from its keys back to its first frame and on to its last. Nothing is saved."""
        traced = tools.trace(Evidence.of(self.get_object()), **valid(PlumeSerializer, request))
        return Response(PlumeSerializer({"plume": traced}).data)

    @extend_schema(request=None, responses=PlumeSerializer(many=True))
    @action(["POST"], detail=True, pagination_class=None)
    def propose(self, request: Request, pk: str) -> Response:
        """Plumes that the live model finds and nobody has outlined. Nothing is saved."""
        plumes = tools.propose(Evidence.of(self.get_object()))
        return Response(PlumeSerializer([{"plume": plume} for plume in plumes], many=True).data)


class Sequences(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Sequence]):
    """Stretches of one view. Each alarm keeps one, and curators may add more. `frames/?sequence=` lists its frames."""

    queryset = Sequence.objects.select_related("view__camera").prefetch_related("alarms")
    serializer_class = SequenceSerializer
    filterset_fields = ["view"]
    writers = [Role.CURATOR]

    @extend_schema(responses={201: SequenceSerializer, 200: SequenceSerializer})
    def create(self, request: Request) -> Response:
        """Keep a stretch. 200 gives one that was kept already and held most of it, grown to hold it all."""
        sequence, is_new = keep_sequence(user=person(request), **valid(SequenceSerializer, request))
        return Response(SequenceSerializer(sequence).data, status.HTTP_201_CREATED if is_new else status.HTTP_200_OK)

    def perform_destroy(self, instance: Sequence) -> None:
        remove_sequence(instance)
        log_record(Action.REMOVED, instance, person(self.request))
