"""Two-step sign-in, with codes from an authenticator app."""

from base64 import b32encode
from typing import Any
from urllib.parse import quote

import segno
from django import forms
from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import Authenticator, User
from plumewatch.core.errors import InputError


def is_on(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user, confirmed=True).exists())


def turn_off(user: User) -> None:
    Authenticator.objects.filter(user=user).delete()


class CodeForm(forms.Form):
    """For someone without an app yet, it has a new key to show, and the first right code turns two steps on."""

    code = forms.CharField(
        label=_("Code from your authenticator app"),
        max_length=12,
        widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "one-time-code", "autofocus": True}),
    )

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        own = Authenticator.objects.filter(user=user).order_by("-confirmed", "id")
        if data is None:
            # Whoever saw an earlier key, at an open console perhaps, must not know the one that is taken up.
            own.filter(confirmed=False).delete()
        self.device = own.first() or own.create(user=user, name="app", confirmed=False)

    @property
    def key(self) -> str:
        return b32encode(self.device.key).decode()

    @property
    def qr_code(self) -> str:
        issuer, name = settings.OTP_TOTP_ISSUER, quote(self.device.user.username)
        address = f"otpauth://totp/{issuer}:{name}?secret={self.key}&issuer={issuer}"
        return str(segno.make(address).svg_data_uri(scale=4, light="white"))

    def clean_code(self) -> str:
        with transaction.atomic():
            device = Authenticator.objects.select_for_update().get(pk=self.device.pk)
            may_try, _until = device.verify_is_allowed()
            try:
                is_right = device.verify_token(self.cleaned_data["code"].replace(" ", ""))
            except InputError as error:
                raise forms.ValidationError(
                    gettext("The server's secret key has changed, so ask an admin to reset your two-step sign-in.")
                ) from error
        if not is_right:
            raise forms.ValidationError(
                gettext("That code is wrong, or was used already.")
                if may_try
                else gettext("After a wrong code, wait a little before the next.")
            )
        return ""
