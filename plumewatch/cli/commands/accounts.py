"""`plumewatch user` and `plumewatch token`."""

from typing import TYPE_CHECKING, Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import RoleName, with_database
from plumewatch.core.errors import InputError

if TYPE_CHECKING:
    from plumewatch.apps.accounts.models import User

user = typer.Typer(name="user", help="Add people, and let them in.", no_args_is_help=True)
token = typer.Typer(name="token", help="Issue and revoke tokens for cameras and programs.", no_args_is_help=True)
Address = Annotated[str, typer.Option("--url", help="The server's address, if PLUMEWATCH_URL is not set.")]
Sites = Annotated[list[str] | None, typer.Option("--site", help="Limit them to this site. Repeatable.")]


@user.command("create")
@with_database
def create_user(
    name: str, role: Annotated[RoleName, typer.Option()], sites: Sites = None, address: Address = ""
) -> None:
    """Add a person, and print a link with which they sign in once and set a password."""
    from plumewatch.apps.accounts import services
    from plumewatch.apps.cameras.services import find_site

    created = services.create_user(name=name, role=role, sites=[find_site(site) for site in sites or ()])
    output.say(services.login_link(created, _or_the_servers(address)))


@user.command("link")
@with_database
def link_user(name: str, address: Address = "") -> None:
    """Print a new login link, good once within 24 hours: the way to reset a password. Earlier ones end."""
    from plumewatch.apps.accounts import services

    output.say(services.new_login_link(services.find_user(name), _or_the_servers(address), by=None))


@user.command("set")
@with_database
def set_user(
    name: str,
    role: RoleName | None = None,
    active: Annotated[
        bool | None, typer.Option("--enable/--disable", help="Disabling ends their sessions, links and tokens.")
    ] = None,
    sites: Sites = None,
    all_sites: Annotated[bool, typer.Option("--all-sites", help="Lift their limit.")] = False,
    reset_two_step: Annotated[bool, typer.Option("--reset-two-step", help="For a lost phone.")] = False,
) -> None:
    """Change a person's role or sites, or shut them out."""
    from django.db import transaction

    from plumewatch.apps.accounts import services
    from plumewatch.apps.cameras.services import find_site

    if sites and all_sites:
        raise InputError("Give either --site or --all-sites.")
    found, named_sites = services.find_user(name), [find_site(site) for site in sites or ()]
    with transaction.atomic():
        services.change_user(found, role=role, is_active=active, by=None)
        if sites or all_sites:
            services.limit_to(found, named_sites, by=None)
    if reset_two_step:
        services.end_two_step(found, by=None)
    output.say(f"{found}: {', '.join(_standing(found))}.")


@user.command("list")
@with_database
def list_users() -> None:
    """Everyone, with their role and sites."""
    from plumewatch.apps.accounts.models import User

    rows = [(one, *_standing(one)) for one in User.objects.order_by("username")]
    output.results.print(output.table(["Name", "Role", "State", "Sites"], rows))


def _or_the_servers(address: str) -> str:
    from django.conf import settings

    from plumewatch.core.data_folder import last_address

    return address.rstrip("/") or last_address(settings.DATA_FOLDER)


def _standing(person: "User") -> list[str]:
    sites = "all sites" if person.scope.is_whole else ", ".join(site.name for site in person.sites.order_by("name"))
    return [person.role, "enabled" if person.is_active else "disabled", sites]


@token.command("create")
@with_database
def create_token(
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="It may upload this camera's frames.")] = None,
    role: Annotated[RoleName | None, typer.Option(help="It may do what this role may. A viewer only reads.")] = None,
    person: Annotated[
        str | None, typer.Option("--user", metavar="NAME", help="It has this person's role and sites.")
    ] = None,
    edge: Annotated[
        list[str] | None,
        typer.Option(metavar="CAMERA", help="It is for an edge box, which takes this camera over. Repeatable."),
    ] = None,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again."""
    from plumewatch.apps.accounts.services import find_user, issue_token
    from plumewatch.apps.cameras.services import find_camera
    from plumewatch.apps.edge.services import add_box

    if edge and (camera or role or person):
        raise InputError("Give --edge alone, once for each of the box's cameras.")
    if edge:
        print(add_box(cameras=[find_camera(name) for name in edge], by=None))
        return
    named_camera, named_user = find_camera(camera) if camera else None, find_user(person) if person else None
    print(issue_token(camera=named_camera, role=role, user=named_user, by=None)[1])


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
    from plumewatch.apps.accounts import services
    from plumewatch.apps.accounts.models import Token, digest_of

    found = Token.objects.filter(pk=int(which)) if which.isdecimal() else Token.objects.filter(digest=digest_of(which))
    if not (token := found.first()):
        raise InputError("There is no such token. `plumewatch token list` shows their IDs.")
    services.revoke_token(token, by=None)
    output.say("Revoked.")
