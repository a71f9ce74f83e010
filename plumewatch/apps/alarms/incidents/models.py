from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import Role, User
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm
from plumewatch.apps.cameras.models import Site, is_near_a_site
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.triangulation import Fix
from plumewatch.web.validators import printable


class Stage(models.TextChoices):
    SUSPECTED = "suspected", _("Suspected")
    CONFIRMED = "confirmed", _("Confirmed")
    DISPATCHED = "dispatched", _("Dispatched")
    CONTAINED = "contained", _("Contained")
    CLOSED = "closed", _("Closed")
    DISMISSED = "dismissed", _("No fire")
    MERGED = "merged", _("Merged")


OPEN_STAGES = (Stage.SUSPECTED, Stage.CONFIRMED, Stage.DISPATCHED, Stage.CONTAINED)
OVER_STAGES = (Stage.CONTAINED, Stage.CLOSED)
VERDICT_STAGES = (Stage.SUSPECTED, Stage.CONFIRMED, Stage.DISMISSED)
"""These follow the verdicts on the incident's alarms. People set the others."""


class Method(models.TextChoices):
    CROSSED = "crossed", _("Crossed bearings")
    TERRAIN = "terrain", _("One mast and the terrain")
    PINNED = "pinned", _("Pinned by hand")


class Incidents(models.QuerySet["Incident"]):
    def standing(self) -> "Incidents":
        """Fires that are not over, and that no alarm in the queue speaks for."""
        is_known = models.Q(state__in=OPEN_STAGES[1:]) | models.Q(state=Stage.SUSPECTED, is_reported=True)
        return self.filter(is_known).order_by("-id")


class Incident(models.Model):
    state = models.CharField(max_length=16, choices=Stage, default=Stage.SUSPECTED, db_index=True)
    opened_at = models.DateTimeField(default=timezone.now)
    owner = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    reference = models.CharField(max_length=100, blank=True, validators=[printable], help_text="The dispatch system's.")
    is_reported = models.BooleanField(default=False, help_text="Phoned in, so it stands without any alarm.")
    is_arranged = models.BooleanField(default=False, help_text="A person has merged or split it.")
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="absorbed")

    method = models.CharField(max_length=16, choices=Method, blank=True, help_text="Empty if it has no position.")
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    major_m = models.FloatField(null=True, help_text="The longer half-axis of the 95% error ellipse.")
    minor_m = models.FloatField(null=True)
    heading = models.FloatField(null=True, help_text="Of the longer axis.")
    is_position_stale = models.BooleanField(
        default=False, help_text="This is its last known position: the bearings that gave it no longer stand."
    )

    objects = Incidents.as_manager()

    def __str__(self) -> str:
        return gettext("Incident %(number)s") % {"number": self.pk}

    def get_absolute_url(self) -> str:
        return reverse("incident", args=[self.pk])

    def sites_to_notify(self) -> list[Site | None]:
        """Those whose cameras saw it; for a fire that none did, the nearest."""
        seen_from: list[Site | None] = list(Site.objects.filter(cameras__views__alarms__incident=self).distinct())
        if seen_from or not (place := self.place):
            return seen_from or [None]
        distances = {site: site.place.towards(place)[1] for site in Site.objects.all() if site.place}
        return [min(distances, key=distances.__getitem__, default=None)]

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        seen_from_here = scope.of(Alarm.objects.exclude(incident=None)).values("incident")
        is_ours = models.Q(pk__in=seen_from_here) | models.Q(merged_into__in=seen_from_here)
        return is_ours | models.Q(is_near_a_site(scope) | models.Q(owner=scope.user_id or 0), is_reported=True)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STAGES

    @property
    def is_held(self) -> bool:
        """People rely on it as it is, so grouping may add alarms but never take one away."""
        is_worked = self.state in {Stage.DISPATCHED, Stage.CONTAINED} or bool(self.reference)
        return is_worked or self.is_arranged or self.is_reported or self.method == Method.PINNED

    @property
    def place(self) -> Place | None:
        return None if self.latitude is None or self.longitude is None else Place(self.latitude, self.longitude)

    @property
    def fix(self) -> Fix | None:
        """None for a pin, which has no ellipse."""
        return (
            Fix(self.place, self.major_m, self.minor_m or 0, self.heading or 0) if self.place and self.major_m else None
        )

    def live_alarms(self) -> models.QuerySet[Alarm]:
        return self.alarms.filter(state__in=LIVE_STATES).select_related("view__camera__site", "frame").order_by("id")

    def possible_owners(self) -> models.QuerySet[User]:
        """A phoned-in fire shows to its owner wherever their sites are."""
        runners = User.objects.filter(is_active=True, role__in=[Role.OPERATOR, Role.ADMIN]).order_by("username")
        sites = self.alarms.values("view__camera__site")
        sees_it = models.Q(role=Role.ADMIN) | models.Q(site_access=None) | models.Q(site_access__site__in=sites)
        return runners if self.is_reported else runners.filter(sees_it).distinct()
