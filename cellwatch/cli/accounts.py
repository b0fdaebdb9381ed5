"""Commands for users and API tokens."""

import sys

import click

from cellwatch.cli.context import open_service, say
from cellwatch.plant.roles import ROLES

name_argument = click.argument("name")
role_option = click.option("--role", type=click.Choice(ROLES), required=True, help="Each includes those before it.")
stdin_option = click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")


@click.group()
def user() -> None:
    """Manage the people who sign in."""


@user.command("add")
@name_argument
@role_option
@stdin_option
def add_user(name: str, role: str, password_stdin: bool) -> None:
    """Add a user."""
    from cellwatch.jobs import accounts

    accounts.add_user(open_service(), name, role, read_password(password_stdin))
    say(f"Added {name} as {role}.")


@user.command("password")
@name_argument
@stdin_option
def set_password(name: str, password_stdin: bool) -> None:
    """Set a user's password, and end their sign-ins."""
    from cellwatch.jobs import accounts

    accounts.set_password(open_service(), name, read_password(password_stdin))
    say(f"Changed the password of {name}.")


@user.command("role")
@name_argument
@role_option
def set_role(name: str, role: str) -> None:
    """Change a user's role."""
    from cellwatch.jobs import accounts

    accounts.set_role(open_service(), name, role)
    say(f"{name} is now {role}.")


@user.command()
@name_argument
def disable(name: str) -> None:
    """Shut a user out, and end their sign-ins."""
    from cellwatch.jobs import accounts

    accounts.set_enabled(open_service(), name, False)
    say(f"Disabled {name}.")


@user.command()
@name_argument
def enable(name: str) -> None:
    """Let a disabled user sign in again."""
    from cellwatch.jobs import accounts

    accounts.set_enabled(open_service(), name, True)
    say(f"Enabled {name}.")


@user.command("list")
def list_users() -> None:
    """Print each user's name and role."""
    from cellwatch.store import accounts

    with open_service().store.read() as db:
        for each in accounts.listed(db, "user"):
            click.echo(f"{each.name}\t{each.role}\t{'enabled' if each.enabled else 'disabled'}")


@click.group()
def token() -> None:
    """Manage tokens for the API and for wall displays."""


@token.command("add")
@name_argument
@role_option
def add_token(name: str, role: str) -> None:
    """Print a new token. It cannot be shown again."""
    from cellwatch.jobs import accounts

    click.echo(accounts.add_token(open_service(), name, role))


@token.command()
@name_argument
def revoke(name: str) -> None:
    """End a token, and the displays signed in with it."""
    from cellwatch.jobs import accounts

    accounts.revoke_token(open_service(), name)
    say(f"Revoked {name}.")


@token.command("list")
def list_tokens() -> None:
    """Print each token's name and role."""
    from cellwatch.store import accounts

    with open_service().store.read() as db:
        for each in accounts.listed(db, "token"):
            click.echo(f"{each.name}\t{each.role}")


def read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)


COMMANDS = [user, token]
