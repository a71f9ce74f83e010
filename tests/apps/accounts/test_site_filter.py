import json
from datetime import timedelta

import pytest
from django.utils import timezone

from plumewatch.apps.accounts.services import create_user
from plumewatch.apps.alarms.incidents import services
from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.suppression.services import end, plan_burn
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.delivery.sender import deliver_for
from plumewatch.apps.health.services import give_notice
from plumewatch.apps.operations.status import current_status
from plumewatch.core.errors import NotAllowedError
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.earth import Place
from tests.support.scenes.masts import FIRE


@pytest.fixture
def wendy(west):
    return create_user(name="wendy", role="operator", sites=[west.camera.site])


@pytest.fixture
def hook(call, receiver):
    def added(**fields):
        events = ["raised", "camera", "dispatched"]
        rule = call(
            "post", "rules", "admin", name="Duty", channel="webhook", address=receiver.address, events=events, **fields
        )
        return lambda: deliver_for(rule["id"]) or [json.loads(body) for _, body in receiver.posts]

    return added


@pytest.mark.parametrize("by", ["sites", "user"])
def test_messages_tell_of_no_other_site_even_for_a_shared_fire(hook, wendy, west, east, user, by):
    delivered = hook(**{by: [west.camera.site_id] if by == "sites" else wendy.pk})
    east.sees()
    own = west.sees()
    give_notice("fault", "east (East): Offline", site=east.camera.site)
    services.update(incident_id=own.incident_id, user=user("admin"), state="dispatched")
    messages = delivered()
    assert [(one["type"], one["alarm"]["id"], one["incident"]["alarms"]) for one in messages] == [
        ("raised", own.pk, [own.pk]),
        ("dispatched", own.pk, [own.pk]),
    ]
    assert messages[0]["incident"]["method"] == "crossed"
    assert "East" not in json.dumps([one | {"picture": None} for one in messages])


def test_a_waiting_message_is_dropped_when_its_person_is_disabled_or_moved(hook, wendy, west, east, call):
    delivered = hook(user=wendy.pk)
    west.sees()
    call("put", f"users/{wendy.pk}/sites", "admin", sites=[east.camera.site_id])
    assert delivered() == []
    east.sees()
    call("patch", f"users/{wendy.pk}", "admin", is_active=False)
    assert delivered() == []


def test_a_limited_operators_burn_quiets_only_their_own_masts(wendy, west, east):
    now = timezone.now()
    plan_burn(
        place=FIRE, radius_m=500, starts_at=now - timedelta(hours=1), ends_at=now + timedelta(hours=1), user=wendy
    )
    assert (west.sees().state, east.sees().state) == ("quieted", "open")


def test_a_phoned_in_fire_shows_to_the_sites_near_it(wendy, user):
    near, _ = (services.report(place=place, user=user("admin")) for place in (FIRE, Place(41, -8.1)))
    assert list(wendy.scope.of(Incident.objects.all())) == [near]


def test_the_banners_count_only_own_sites(wendy, west, east):
    east.sees()
    assert (current_status(wendy.scope).open_alarms, current_status(wendy.scope).views) == (0, 1)


def test_a_site_cannot_be_deleted_from_under_a_limit_and_admins_have_none(call, api):
    site = Site.objects.create(name="Empty")
    create_user(name="lena", role="curator", sites=[site])
    assert "people limited" in call("delete", f"sites/{site.pk}", "admin", 400)["detail"]
    assert (
        "every site" in api("admin").post("/api/v1/users/", {"name": "root", "role": "admin", "sites": [site.pk]}).text
    )


def test_a_kind_of_record_that_nobody_provided_for_is_hidden(user):
    assert not Scope(frozenset([1])).of(type(user("admin")).objects.all())


def test_a_limited_operator_cannot_end_a_fire_or_a_burn_that_is_also_anothers(wendy, west, east, user):
    west.sees()
    incident_id, now = east.sees().incident_id, timezone.now()
    assert services.update(incident_id=incident_id, user=wendy, state="dispatched").state == "dispatched"
    with pytest.raises(NotAllowedError):
        services.update(incident_id=incident_id, user=wendy, state="closed")
    burn = {"place": FIRE, "radius_m": 50, "starts_at": now, "ends_at": now + timedelta(hours=1)}
    end(suppression=plan_burn(user=wendy, **burn), user=wendy)
    with pytest.raises(NotAllowedError):
        end(suppression=plan_burn(user=user("operator"), **burn), user=wendy)


def test_an_incident_is_given_only_to_someone_who_can_see_it(wendy, west, east, call):
    call("patch", f"incidents/{east.sees().incident_id}", status=400, owner="wendy")
    assert call("patch", f"incidents/{west.sees().incident_id}", owner="wendy")["owner"] == "wendy"
