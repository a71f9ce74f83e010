"""`plumewatch user` and `plumewatch token`."""

from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import RoleName, with_database
from plumewatch.vision.errors import InputError

user = typer.Typer(name="user", help="Add people, and let them in.", no_args_is_help=True)
token = typer.Typer(name="token", help="Issue and revoke tokens for cameras and programs.", no_args_is_help=True)
Address = Annotated[str, typer.Option("--url", help="The server's address, if PLUMEWATCH_URL is not set.")]
USUAL_ADDRESS = "http://127.0.0.1:8000"


@user.command("create")
@with_database
def create_user(name: str, role: Annotated[RoleName, typer.Option()], address: Address = USUAL_ADDRESS) -> None:
    """Add a person, and print a link with which they sign in once and set a password."""
    from plumewatch.apps.accounts import services

    output.say(services.login_link(services.create_user(name=name, role=role), address.rstrip("/")))


@user.command("link")
@with_database
def link_user(name: str, address: Address = USUAL_ADDRESS) -> None:
    """Print a new login link, good once within 24 hours: the way to reset a password."""
    from plumewatch.apps.accounts import services

    found = services.find_user(name)
    if not found.is_active:
        raise InputError(f"{found} is disabled. `plumewatch user set {found} --enable` undoes that.")
    output.say(services.login_link(found, address.rstrip("/")))


@user.command("set")
@with_database
def set_user(
    name: str,
    role: RoleName | None = None,
    active: Annotated[bool | None, typer.Option("--enable/--disable", help="Disabling ends their sessions.")] = None,
) -> None:
    """Change a person's role, or shut them out."""
    from plumewatch.apps.accounts import services

    found = services.find_user(name)
    found.role, found.is_active = role or found.role, found.is_active if active is None else active
    found.save()
    output.say(f"{found}: {found.role}, {'enabled' if found.is_active else 'disabled'}.")


@user.command("list")
@with_database
def list_users() -> None:
    """Everyone, with their role."""
    from plumewatch.apps.accounts.models import User

    rows = [(one, one.role, "enabled" if one.is_active else "disabled") for one in User.objects.order_by("username")]
    output.results.print(output.table(["Name", "Role", "State"], rows))


@token.command("create")
@with_database
def create_token(
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="It may upload this camera's frames.")] = None,
    role: Annotated[RoleName | None, typer.Option(help="It may do what this role may.")] = None,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    from plumewatch.apps.accounts.models import Token
    from plumewatch.apps.accounts.services import program_user
    from plumewatch.apps.cameras.services import find_camera

    if camera and not role:
        print(Token.issue(camera=find_camera(camera)))
    elif role and not camera:
        print(Token.issue(user=program_user(role)))
    else:
        raise InputError("Give either --camera NAME or --role ROLE.")


@token.command("list")
@with_database
def list_tokens() -> None:
    """Every token, by its first characters."""
    from plumewatch.apps.accounts.models import Token

    rows = [
        (one.pk, one, one.camera or one.user, f"{one.created_at:%Y-%m-%d}", "revoked" if one.revoked_at else "valid")
        for one in Token.objects.select_related("camera", "user").order_by("id")
    ]
    output.results.print(output.table(["ID", "Token", "For", "Created", "State"], rows))


@token.command("revoke")
@with_database
def revoke_token(which: Annotated[str, typer.Argument(metavar="ID_OR_TOKEN")]) -> None:
    """End a token at once."""
    from django.utils import timezone

    from plumewatch.apps.accounts.models import Token, digest_of

    found = Token.objects.filter(pk=int(which)) if which.isdecimal() else Token.objects.filter(digest=digest_of(which))
    if not found.update(revoked_at=timezone.now()):
        raise InputError("There is no such token. `plumewatch token list` shows their IDs.")
    output.say("Revoked.")
