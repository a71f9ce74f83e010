from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from plumewatch.apps.accounts.permissions import network_curators_only
from plumewatch.apps.alarms.models import Reason
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.datasets.models import Use, Version
from plumewatch.apps.datasets.services import with_flags
from plumewatch.apps.datasets.versions import labelled_sequences, standing_splits
from plumewatch.apps.jobs.models import Job, Task
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.datasets.summary import SIZE_EDGES_PX
from plumewatch.vision.datasets.versions import compare
from plumewatch.vision.labels.records import Split
from plumewatch.web.pages import page_of

JOBS_SHOWN, VERSIONS_PER_PAGE = 5, 20


@network_curators_only
def dataset_list(request: HttpRequest) -> HttpResponse:
    sites = Site.objects.filter(pk__in=labelled_sequences().values("view__camera__site")).order_by("name")
    splits = standing_splits()
    context = {
        "page": page_of(request, with_flags().order_by("-id"), VERSIONS_PER_PAGE),
        "jobs": Job.objects.filter(task=Task.IMPORT).order_by("-id")[:JOBS_SHOWN],
        "sites": [(site, splits.get(site.name)) for site in sites],
        "splits": list(Split),
    }
    return render(request, "datasets/list.html", context)


@network_curators_only
def dataset(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(with_flags(), pk=pk)
    summary, edges = version.summary, SIZE_EDGES_PX
    sizes = [f"< {edges[0]}", *(f"{edge}+" for edge in edges)]
    context = {
        "version": version,
        "summary": summary,
        "sites": [(site, summary.splits[site], tally) for site, tally in summary.by_site.items()],
        "most_by_site": max(tally.total for tally in summary.by_site.values()),
        "most_by_hour": max(tally.total for tally in summary.by_hour),
        "sizes": list(zip(sizes, summary.by_size, strict=True)),
        "most_by_size": max(summary.by_size),
        "causes": [(Reason(cause).label, count) for cause, count in summary.by_cause.items()],
        "most_by_cause": max(summary.by_cause.values(), default=0),
        "overturned": Use.objects.filter(version=version).overturned().select_related("alarm")[:50],
        "others": Version.objects.exclude(pk=pk).order_by("-id").only("note"),
        "jobs": Job.objects.filter(task=Task.EXPORT, options__version=pk).order_by("-id")[:JOBS_SHOWN],
        "data_models": sorted(DATA_MODELS, key=lambda name: name != "rgb"),
    }
    return render(request, "datasets/version.html", context)


@network_curators_only
def difference(request: HttpRequest, pk: int, since: int) -> HttpResponse:
    old, new = (get_object_or_404(Version, pk=one) for one in (since, pk))
    changes = compare(old.recorded(), new.recorded())
    return render(request, "datasets/difference.html", {"old": old, "new": new, "changes": changes})
