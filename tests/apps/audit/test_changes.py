from plumewatch.apps.audit.models import Action, Entry


def changes():
    return list(Entry.objects.filter(action=Action.CHANGED).order_by("id").values_list("detail", flat=True))


def test_the_log_tells_a_disabling_from_an_enabling(api, user, camera):
    ana = f"/api/v1/users/{user('operator', 'ana').pk}/"
    for change in [{"is_active": False}, {"is_active": False}, {"is_active": True, "role": "curator"}]:
        api("admin").patch(ana, change, "application/json")
    api("admin").put(f"{ana}sites/", {"sites": [camera.site_id]}, "application/json")
    assert changes() == [
        "user: ana (account: enabled → disabled)",
        "user: ana (role: operator → curator; account: disabled → enabled)",
        "user: ana (sites: all → Ridge)",
    ]


def test_the_log_gives_the_old_and_new_value_of_each_field_that_changed(call, camera, west):
    call("patch", f"sites/{camera.site_id}", "admin", name="Ridge", latitude=40.000125, elevation_m=812)
    call("patch", f"cameras/{camera.pk}", "admin", azimuth=92.5, fov=60, site=west.camera.site_id)
    call("patch", f"cameras/{camera.pk}", "admin", azimuth=92.5)
    assert changes() == [
        "site: Ridge (latitude: 40 → 40.000125; elevation m: not set → 812)",
        "camera: north (site: Ridge → West; azimuth: 0 → 92.5)",
    ]


def test_the_log_says_that_a_secret_changed_and_gives_neither_value(call, camera):
    rule = call(
        "post", "rules", "admin", name="Duty", channel="webhook", address="http://localhost/a", events=["raised"]
    )
    call("patch", f"rules/{rule['id']}", "admin", address="http://localhost/b", enabled=False, sites=[camera.site_id])
    assert changes() == ["notification rule: Duty (enabled: yes → no; sites: all → Ridge; address changed)"]
