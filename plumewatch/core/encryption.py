"""Secrets that must be read back, such as a mail server's password, kept encrypted in the database."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac

from plumewatch.core.errors import InputError


def encrypt(secret: str) -> str:
    return _cipher(settings.SECRET_KEY).encrypt(secret.encode()).decode()


def decrypt(encrypted: str, key: str = "") -> str:
    """`key` is for what another installation encrypted."""
    try:
        return _cipher(key or settings.SECRET_KEY).decrypt(encrypted).decode()
    except InvalidToken as error:
        raise InputError("The secret key has changed since this was saved. Enter it again.") from error


def _cipher(secret_key: str) -> Fernet:
    # The salt is part of what is stored.
    key = salted_hmac("plumewatch.sealing", "key", secret_key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
