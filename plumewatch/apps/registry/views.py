from datetime import timedelta

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.datasets.versions import TEACHING
from plumewatch.apps.jobs.models import Job, Task
from plumewatch.apps.registry import promotion, shadow, watching
from plumewatch.apps.registry.models import Comparison, Deployment, Schedule
from plumewatch.apps.registry.services import with_flags
from plumewatch.apps.registry.storage import register_installed
from plumewatch.core.storage import store
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.inference.presets import NETWORKS
from plumewatch.web.downloads import CACHED
from plumewatch.web.pages import page_of

MODELS_PER_PAGE, JOBS_SHOWN = 20, 4
ROLLED_BACK_SHOWN_FOR = timedelta(hours=1)
"""It keeps its row, so that a second click does not land on the promotion below."""


@admins_only
def model_list(request: HttpRequest) -> HttpResponse:
    register_installed()
    watches, general = watching.watches(), watching.general_model()
    listed = Q(pk__in=Deployment.objects.standing().values("pk")[:5])
    listed |= Q(rolled_back_at__gte=timezone.now() - ROLLED_BACK_SHOWN_FOR)
    unlearnt = Alarm.objects.filter(lesson__in=TEACHING).exclude(uses__version__descendants=general)
    context = {
        "watches": watches,
        "live": [one.model for one in watches if one.is_live],
        "new_verdicts": unlearnt.count(),
        "promotions": Deployment.objects.filter(listed)
        .select_related("model", "created_by")
        .prefetch_related("cameras")
        .order_by("-id"),
        "page": page_of(request, with_flags().defer("curves").order_by("-id"), MODELS_PER_PAGE),
        "jobs": Job.objects.exclude(task__in=[Task.IMPORT, Task.EXPORT]).order_by("-id")[:JOBS_SHOWN],
        "schedule": Schedule.current(),
        "versions": Version.objects.order_by("-id").only("note")[:30],
        "networks": NETWORKS,
        "data_models": DATA_MODELS,
    }
    return render(request, "registry/list.html", context)


@admins_only
def model_page(request: HttpRequest, pk: int) -> HttpResponse:
    model, watches = get_object_or_404(with_flags(), pk=pk), watching.watches()
    rivals = [one.model for one in watches if one.model != model and one.is_live]
    comparisons = [(one, promotion.latest_comparison(model, one)) for one in rivals]
    # Once it is live, what it was promoted on stays in view.
    comparisons = comparisons or [(one.live, one) for one in model.comparisons.order_by("-id")[:1]]
    context = {
        "model": model,
        "watch": next((one for one in watches if one.model == model), None),
        "comparisons": comparisons,
        "may_promote": set(watching.assigned_models()) != {model},
        "doubts": promotion.doubts(model),
        "overturned": Alarm.objects.filter(pk__in=model.overturned_uses().values("alarm"))[:50],
        "own_sites": sorted(model.trained_sites()),
        "shadow": shadow.tally(model),
        "cameras": Camera.objects.filter(archived_at=None).order_by("name"),
        "jobs": Job.objects.filter(task=Task.COMPARE, options__model=pk).order_by("-id")[:1],
    }
    return render(request, "registry/model.html", context)


@admins_only
def clip(request: HttpRequest, pk: int, index: int) -> HttpResponse:
    clips = get_object_or_404(Comparison, pk=pk).clips
    try:
        return HttpResponse(store().read(clips[index]), "image/webp", headers=CACHED)
    except (IndexError, FileNotFoundError) as error:
        raise Http404 from error
