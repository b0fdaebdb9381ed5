"""Checking who someone is. A sign-in is a random key, which the browser keeps and the store can end."""

import secrets
from datetime import timedelta
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from cellwatch.errors import CellwatchError
from cellwatch.jobs.accounts import MAX_PASSWORD_LENGTH, as_typed, digest, is_possible_name
from cellwatch.jobs.service import Service
from cellwatch.store import accounts, audit, facts
from cellwatch.store.accounts import Account
from cellwatch.store.tables import utc_now

# Failures allowed within the window. The tightest bound is on a name at one address, so that a guesser does not shut
# the user out at other terminals. Refused tries are not counted, so every wait ends with the window.
WINDOW_MINUTES = 5
MOST_FOR_NAME_AT_ADDRESS = 5
MOST_FOR_NAME = 30
MOST_AT_ADDRESS = 60


class Throttled(CellwatchError):
    pass


def confirm_password(service: Service, name: str, password: str, address: str) -> Account:
    name = as_typed(name).strip()
    if is_possible_name(name) and len(password) <= MAX_PASSWORD_LENGTH:
        user = _count_attempt(service, name, address)
        if check_password_hash(user.secret_hash if user else _decoy_hash(), as_typed(password)) and user:
            with service.store.write() as db:
                accounts.forget_failures(db, name, address)
            return user
    raise CellwatchError("The name or the password is wrong.")


def with_password(service: Service, name: str, password: str, address: str) -> str:
    """Returns the key of a new sign-in."""
    return _start(service, confirm_password(service, name, password, address), address)


def with_token(service: Service, token: str, address: str) -> str:
    """Returns the key of a new sign-in for a display."""
    if account := holder_of_token(service, token.strip()):
        return _start(service, account, address)
    raise CellwatchError("The token is wrong, or was revoked.")


def end(service: Service, key: str) -> None:
    with service.store.write() as db:
        accounts.end_sign_in(db, digest(key))


def holder_of_token(service: Service, token: str) -> Account | None:
    with service.store.read() as db:
        return accounts.with_token(db, digest(token))


def holder_of_key(service: Service, key: str) -> Account | None:
    with service.store.read() as db:
        return accounts.signed_in(db, digest(key))


def cookie_secret(service: Service) -> str:
    """Generated once and kept in the store, so that every host accepts the others' cookies."""
    with service.store.read() as db:
        if secret := facts.get(db, "cookie_secret"):
            return secret
    with service.store.write() as db:
        facts.put(db, "cookie_secret", secret := facts.get(db, "cookie_secret") or secrets.token_hex(32))
    return secret


def _count_attempt(service: Service, name: str, address: str) -> Account | None:
    """Counts it as failed before the password is checked, so that tries sent at once are counted too."""
    since = utc_now() - timedelta(minutes=WINDOW_MINUTES)
    with service.store.read() as db:  # a flood is turned away without the writer's lock
        _refuse_too_many(accounts.failures_since(db, since), name.casefold(), address)
    with service.store.write() as db:
        _refuse_too_many(accounts.failures_since(db, since), name.casefold(), address)
        accounts.add_failure(db, name, address, forget_before=since)
        account = accounts.named(db, name)
    return account if account and account.kind == "user" and account.enabled else None


def _refuse_too_many(failures: list[tuple[str, str]], name: str, address: str) -> None:
    if (
        failures.count((name, address)) >= MOST_FOR_NAME_AT_ADDRESS
        or sum(tried == name for tried, _ in failures) >= MOST_FOR_NAME
        or sum(origin == address for _, origin in failures) >= MOST_AT_ADDRESS
    ):
        raise Throttled("Too many failed sign-ins. Try again in %(minutes)s minutes.", minutes=WINDOW_MINUTES)


def _start(service: Service, account: Account, address: str) -> str:
    key = secrets.token_urlsafe(32)
    with service.store.write() as db:
        if accounts.named(db, account.name) != account:  # disabled, or given a new password, during the slow check
            raise CellwatchError("The name or the password is wrong.")
        accounts.start_sign_in(db, account, digest(key))
        audit.record(db, account.name, "sign_in", address=address)
    return key


@cache
def _decoy_hash() -> str:
    """Checked for an unknown name, so that the time taken does not tell which names exist."""
    return generate_password_hash(secrets.token_hex())
