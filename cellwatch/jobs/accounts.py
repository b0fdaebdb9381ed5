"""Adding and changing users and API tokens. `by` is who does it, for the audit trail."""

import hashlib
import secrets
import unicodedata

from sqlalchemy import Connection
from werkzeug.security import generate_password_hash

from cellwatch.errors import CellwatchError
from cellwatch.jobs.service import Service
from cellwatch.plant.roles import ROLES
from cellwatch.store import accounts, audit
from cellwatch.store.accounts import Account, Kind

MAX_NAME_LENGTH = 64
MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 256
RESERVED_NAMES = ("cellwatch", "command", "schedule")  # the program itself, in the audit trail and job history


def add_user(service: Service, name: str, role: str, password: str, by: str = "command") -> None:
    _add(service, "user", name, role, _password_hash(password), by)


def add_token(service: Service, name: str, role: str, by: str = "command") -> str:
    """Returns the token, of which the store keeps only a hash."""
    token = f"cw_{secrets.token_hex(24)}"
    _add(service, "token", name, role, digest(token), by)
    return token


def revoke_token(service: Service, name: str, by: str = "command") -> None:
    with service.store.write() as db:
        token = _existing(db, "token", name)
        accounts.remove(db, token)
        audit.record(db, by, "token.revoke", name=token.name)


def set_password(service: Service, name: str, password: str, by: str = "command") -> None:
    """Also ends the user's sign-ins, and any wait after failed ones."""
    secret_hash = _password_hash(password)
    with service.store.write() as db:
        user = _existing(db, "user", name)
        accounts.change(db, user, secret_hash=secret_hash)
        accounts.end_sign_ins(db, user)
        accounts.forget_failures(db, user.name)
        audit.record(db, by, "user.password", name=user.name)


def set_role(service: Service, name: str, role: str, by: str = "command") -> None:
    _check_role(role)
    with service.store.write() as db:
        user = _existing(db, "user", name)
        if role != user.role:
            _keep_an_admin(db, without=user)
            accounts.change(db, user, role=role)
            audit.record(db, by, "user.role", name=user.name, role=role, was=user.role)


def set_enabled(service: Service, name: str, enabled: bool, by: str = "command") -> None:
    with service.store.write() as db:
        user = _existing(db, "user", name)
        if not enabled:
            _keep_an_admin(db, without=user)
            accounts.end_sign_ins(db, user)
        accounts.change(db, user, enabled=enabled)
        audit.record(db, by, "user.enable" if enabled else "user.disable", name=user.name)


def digest(random_secret: str) -> str:
    """A quick hash is enough for a secret that cannot be guessed."""
    return hashlib.sha256(random_secret.encode()).hexdigest()


def as_typed(text: str) -> str:
    """The same for the full-width letters of a Chinese keyboard as for plain ones."""
    return unicodedata.normalize("NFKC", text)


def is_possible_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()


def _add(service: Service, kind: Kind, name: str, role: str, secret_hash: str, by: str) -> None:
    name = as_typed(name).strip()
    _check_role(role)
    if not is_possible_name(name):
        raise CellwatchError("A name has 1 to %(most)s printable characters.", most=MAX_NAME_LENGTH)
    with service.store.write() as db:
        if accounts.named(db, name) or name.casefold() in RESERVED_NAMES:
            raise CellwatchError("The name %(name)s is taken.", name=name)
        accounts.add(db, kind, name, role, secret_hash)
        audit.record(db, by, f"{kind}.add", name=name, role=role)


def _existing(db: Connection, kind: Kind, name: str) -> Account:
    account = accounts.named(db, as_typed(name).strip()) if is_possible_name(name) else None
    if account and account.kind == kind:
        return account
    if kind == "user":
        raise CellwatchError("There is no user %(name)s.", name=name)
    raise CellwatchError("There is no token %(name)s.", name=name)


def _keep_an_admin(db: Connection, without: Account) -> None:
    admins = [user.id for user in accounts.listed(db, "user") if user.enabled and user.role == "admin"]
    if admins == [without.id]:
        raise CellwatchError("%(name)s is the last admin. Make another admin first.", name=without.name)


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise CellwatchError("A role is viewer, operator, engineer or admin.")


def _password_hash(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise CellwatchError(
            "A password has %(least)s to %(most)s characters.", least=MIN_PASSWORD_LENGTH, most=MAX_PASSWORD_LENGTH
        )
    return generate_password_hash(as_typed(password))
