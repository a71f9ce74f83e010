from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone

from plumewatch.core.encryption import encrypt


def encrypt_two_step_keys(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    database = editor.connection.alias
    plain = apps.get_model("otp_totp", "TOTPDevice").objects.using(database)
    for device in plain.filter(confirmed=True):
        apps.get_model("accounts", "Authenticator").objects.using(database).create(
            user_id=device.user_id,
            name=device.name,
            encrypted_key=encrypt(device.key),
            drift=device.drift,
            last_step=device.last_t,
            throttling_failure_count=device.throttling_failure_count,
            throttling_failure_timestamp=device.throttling_failure_timestamp,
        )
    plain.all().delete()


def shut_out_the_disabled(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """So that enabling someone who is disabled already brings back nothing either."""
    users, links, tokens = (
        apps.get_model("accounts", name).objects.using(editor.connection.alias)
        for name in ("User", "LoginLink", "Token")
    )
    users.filter(is_active=False).update(times_disabled=1)
    links.filter(user__is_active=False).delete()
    tokens.filter(user__is_active=False, revoked_at=None).update(revoked_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_authenticator"), ("otp_totp", "0003_add_timestamps")]

    operations = [migrations.RunPython(encrypt_two_step_keys), migrations.RunPython(shut_out_the_disabled)]
