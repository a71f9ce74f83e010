"""Sets a camera's connection from what a person entered, on a form or in a list."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from django.utils.translation import gettext as _

from plumewatch.apps.fleet import columns
from plumewatch.apps.sources.models import FETCHED, SCHEMES, Connection, Source
from plumewatch.core.addresses import HIDDEN, check_url, redacted
from plumewatch.core.encryption import encrypt
from plumewatch.core.errors import InputError
from plumewatch.core.tables import CellError, Row

ALIASES = {
    "rtsp": Source.STREAM,
    "mjpeg": Source.STREAM,
    "ftps": Source.FTP,
    "http": Source.SNAPSHOT,
    "api": Source.UPLOAD,
}


def _login_values(
    connection: Connection, *, source: str = "", url: str = "", username: str = "", password: str = ""
) -> dict[str, Any]:
    """The fields to change. What is left empty stays as it is."""
    url = "" if url == connection.shown_url else url
    kind = _kind(connection, source, url)
    values: dict[str, Any] = {"source": kind}
    if HIDDEN in url:
        raise CellError("url", _("It has *** where a secret was hidden. Enter it in full."))
    if kind in SCHEMES and (url or kind != connection.source):
        with columns.blaming("url"):
            parts = check_url(url or connection.url, SCHEMES[kind])
        if "@" in parts.path + parts.query + parts.fragment:
            raise CellError("url", _("It has an @ after its host. Give the password in its own column or field."))
        username, password = username or unquote(parts.username or ""), password or unquote(parts.password or "")
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
        # Or whoever may edit a camera could have its password sent to a server of their own.
        if connection.encrypted_password and not password and urlsplit(connection.shown_url).hostname != parts.hostname:
            raise CellError("password", _("The camera's host has changed, so enter its password again."))
    if kind == Source.FOLDER and not Path(url or connection.shown_url).is_absolute():
        raise CellError("url", _("Give the folder's whole path, as the server sees it."))
    if kind not in FETCHED:
        values |= {"encrypted_url": "", "shown_url": ""}
    elif url and not _holds(connection, "url", url):
        values |= {"encrypted_url": encrypt(url), "shown_url": url if kind == Source.FOLDER else redacted(url)}
        values["read_until_ns"] = None
    if password and not _holds(connection, "password", password):
        values["encrypted_password"] = encrypt(password)
    if kind == Source.FTP and not (password or connection.encrypted_password):
        raise CellError("password", _("A camera that uploads by FTP needs a password."))
    return values | ({"username": username} if username else {})


def _kind(connection: Connection, source: str, url: str) -> Source:
    if source:
        try:
            return ALIASES.get(source.lower()) or Source(source.lower())
        except ValueError:
            raise CellError("source", _("It is none of %(kinds)s.") % {"kinds": ", ".join(Source.values)}) from None
    fits = url.partition("://")[0].lower() in SCHEMES.get(Source(connection.source), ())
    if url and not fits:
        return Source.STREAM if url.lower().startswith("rtsp") else Source.SNAPSHOT if "://" in url else Source.FOLDER
    return Source(connection.source)


def _holds(connection: Connection, secret: str, value: str) -> bool:
    try:
        return bool(getattr(connection, secret) == value)
    except InputError:
        return False


def configure(connection: Connection, row: Row) -> dict[str, Any]:
    """What a row would change of a connection."""
    login = {name: row.cells[name] for name in columns.LOGIN if name in row.cells}
    cleared = {"username": ""} if "username" in row.cleared else {}
    return cleared | _login_values(connection, **login) | columns.values(row, columns.CONNECTION)
