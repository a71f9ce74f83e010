from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.datasets.versions import TEACHING
from plumewatch.apps.jobs.models import Job, Task
from plumewatch.apps.registry import promotion, shadow
from plumewatch.apps.registry.models import Comparison, Deployment, Schedule
from plumewatch.apps.registry.services import with_flags
from plumewatch.core.storage import store
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.inference.presets import NETWORKS
from plumewatch.web.downloads import CACHED
from plumewatch.web.pages import page_of

MODELS_PER_PAGE, JOBS_SHOWN = 20, 4


@admins_only
def model_list(request: HttpRequest) -> HttpResponse:
    live, general = promotion.live_models(), promotion.general_model()
    unlearnt = Alarm.objects.filter(lesson__in=TEACHING).exclude(uses__version__descendants=general)
    context = {
        "live": live,
        "new_verdicts": unlearnt.count(),
        "promotions": Deployment.objects.standing()
        .select_related("model", "created_by")
        .prefetch_related("cameras")[:5],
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
    model, live = get_object_or_404(with_flags(), pk=pk), promotion.live_models()
    rivals = [one for one in live if one != model]
    comparisons = [(one, promotion.latest_comparison(model, one)) for one in rivals]
    # Once it is live, what it was promoted on stays in view.
    comparisons = comparisons or [(one.live, one) for one in model.comparisons.order_by("-id")[:1]]
    context = {
        "model": model,
        "watches": live.get(model),
        "comparisons": comparisons,
        "may_promote": bool(rivals),
        "doubts": promotion.doubts(model),
        "overturned": Alarm.objects.filter(pk__in=model.overturned_uses().values("alarm"))[:50],
        "shadow": shadow.tally(model),
        "cameras": Camera.objects.order_by("name"),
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
