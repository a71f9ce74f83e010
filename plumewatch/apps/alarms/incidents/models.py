from typing import Any

from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import Role, User
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm, Alarms, Member, State, members
from plumewatch.apps.cameras.models import Site, sites_near
from plumewatch.core.rows import prepared
from plumewatch.core.scope import EVERYWHERE, Scope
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


def alarms_within(scope: Scope) -> "models.Prefetch[Any]":
    """A fire that other sites see too is shown without their alarms."""
    alarms = Alarm.objects.select_related("view__camera__site", "frame", "acknowledged_by").order_by("id")
    return models.Prefetch("alarms", scope.of(alarms))


def latest_of_each_view(alarms: list[Alarm]) -> list[Alarm]:
    """Rejected ones count only if there is no other."""
    standing = [alarm for alarm in alarms if alarm.state != State.REJECTED]
    return list({alarm.view_id: alarm for alarm in standing or alarms}.values())


class Incidents(models.QuerySet["Incident"]):
    def standing(self) -> "Incidents":
        """Fires that are not over, and that no alarm in the queue speaks for."""
        is_known = models.Q(state__in=OPEN_STAGES[1:]) | models.Q(state=Stage.SUSPECTED, is_reported=True)
        return self.filter(is_known).prefetch_related(alarms_within(EVERYWHERE)).order_by("-id")


class Incident(models.Model):
    state = models.CharField(max_length=16, choices=Stage, default=Stage.SUSPECTED, db_index=True)
    opened_at = models.DateTimeField(default=timezone.now)
    owner = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    reference = models.CharField(max_length=100, blank=True, validators=[printable], help_text="The dispatch system's.")
    is_reported = models.BooleanField(default=False, help_text="Phoned in, so it stands without any alarm.")
    is_arranged = models.BooleanField(default=False, help_text="A person has merged, split or reopened it.")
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
    removed_pin_latitude = models.FloatField(null=True)
    removed_pin_longitude = models.FloatField(null=True)

    objects = Incidents.as_manager()

    class Meta:
        indexes = [models.Index(fields=["method", "opened_at"], name="incident_by_method")]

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
        # A phoned-in fire must not vanish from its sites with its pin.
        place = (
            Coalesce(models.OuterRef(name), models.OuterRef(f"removed_pin_{name}"), output_field=models.FloatField())
            for name in Place._fields
        )
        is_near = models.Exists(sites_near(scope, *place))
        return is_ours | models.Q(is_near | models.Q(owner=scope.user_id or 0), is_reported=True)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STAGES

    @property
    def is_worked(self) -> bool:
        """Crews or their dispatchers have been given it."""
        return self.state in {Stage.DISPATCHED, *OVER_STAGES} or bool(self.reference)

    @property
    def is_held(self) -> bool:
        """People rely on it as it is, so grouping may add alarms but never take one away."""
        return self.is_worked or self.is_arranged or self.is_reported or self.method == Method.PINNED

    @property
    def place(self) -> Place | None:
        return None if self.latitude is None or self.longitude is None else Place(self.latitude, self.longitude)

    @property
    def removed_pin(self) -> Place | None:
        latitude, longitude = self.removed_pin_latitude, self.removed_pin_longitude
        return None if latitude is None or longitude is None else Place(latitude, longitude)

    @property
    def fix(self) -> Fix | None:
        """None for a pin, which has no ellipse."""
        return (
            Fix(self.place, self.major_m, self.minor_m or 0, self.heading or 0) if self.place and self.major_m else None
        )

    @property
    def last_merge(self) -> "Merge | None":
        return self.merges.select_related("other").order_by("id").last()

    @property
    def sighted_by(self) -> list[Alarm]:
        models.prefetch_related_objects([self], alarms_within(EVERYWHERE))
        return latest_of_each_view(list(self.alarms.all()))

    def live_alarms(self) -> Alarms:
        live = Alarm.objects.filter(incident=self.pk, state__in=LIVE_STATES)
        return live.select_related("view__camera__site", "frame").order_by("id")

    def live_members(self) -> list[Member]:
        return members(_live_members(self.pk))

    def possible_owners(self) -> models.QuerySet[User]:
        """A phoned-in fire shows to its owner wherever their sites are."""
        runners = User.objects.filter(is_active=True, role__in=[Role.OPERATOR, Role.ADMIN]).order_by("username")
        sites = self.alarms.values("view__camera__site")
        sees_it = models.Q(role=Role.ADMIN) | models.Q(site_access=None) | models.Q(site_access__site__in=sites)
        return runners if self.is_reported else runners.filter(sees_it).distinct()


@prepared
def _live_members(incident_id: int) -> models.QuerySet[Alarm, Any]:
    return Incident(pk=incident_id).live_alarms().for_members()


class Merge(models.Model):
    """What it takes to undo a person's merge of `other` into `target`."""

    target = models.ForeignKey(Incident, models.CASCADE, related_name="merges")
    other = models.OneToOneField(Incident, models.CASCADE, related_name="+")
    other_state = models.CharField(max_length=16, choices=Stage)
    alarms = models.JSONField(help_text="The ids of those that came with `other`.")
    absorbed = models.JSONField(help_text="The ids of the incidents that had been merged into `other`.")
    before = models.JSONField(help_text="The fields of `target`.")
    after = models.JSONField()

    def __str__(self) -> str:
        return f"{self.other_id} → {self.target_id}"
