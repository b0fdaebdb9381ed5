"""Users and API tokens, the browsers that they are signed in on, and recent failures to sign in."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Integer,
    Table,
    Text,
    bindparam,
    select,
)

from cellwatch.store.tables import Moment, metadata, utc_now

MOST_SIGN_INS = 1000  # of one account; the oldest ends

Kind = Literal["user", "token"]

accounts = Table(
    "accounts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("folded_name", Text, nullable=False, unique=True),  # across both kinds, so that the audit trail is clear
    Column("role", Text, nullable=False),
    Column("secret_hash", Text, nullable=False, unique=True),  # of the password or the token
    Column("enabled", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("signed_in_at", Moment),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key_hash", Text, nullable=False, unique=True),
    Column("account", ForeignKey(accounts.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("time", Moment, nullable=False),
)

failures = Table(
    "sign_in_failures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("folded_name", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("time", Moment, nullable=False),
)


@dataclass(frozen=True)
class Account:
    id: int
    kind: Kind
    name: str
    role: str
    secret_hash: str
    enabled: bool
    created_at: datetime
    signed_in_at: datetime | None = field(compare=False)


_all = select(*(accounts.c[each.name] for each in fields(Account)))
# Built once, since every request runs one of them.
_by_token = _all.where(accounts.c.secret_hash == bindparam("hash"), accounts.c.kind == "token")
_by_sign_in = _all.join(sign_ins).where(sign_ins.c.key_hash == bindparam("hash"), accounts.c.enabled)


def listed(db: Connection, kind: Kind) -> list[Account]:
    return [Account(*row) for row in db.execute(_all.where(accounts.c.kind == kind).order_by(accounts.c.folded_name))]


def named(db: Connection, name: str) -> Account | None:
    return _one(db, _all.where(accounts.c.folded_name == name.casefold()))


def with_token(db: Connection, token_hash: str) -> Account | None:
    return _one(db, _by_token, hash=token_hash)


def signed_in(db: Connection, key_hash: str) -> Account | None:
    return _one(db, _by_sign_in, hash=key_hash)


def add(db: Connection, kind: Kind, name: str, role: str, secret_hash: str) -> None:
    given = {"kind": kind, "name": name, "folded_name": name.casefold(), "role": role, "secret_hash": secret_hash}
    db.execute(accounts.insert().values(**given, enabled=True, created_at=utc_now()))


def change(db: Connection, account: Account, **values: Any) -> None:
    db.execute(accounts.update().where(accounts.c.id == account.id).values(values))


def remove(db: Connection, account: Account) -> None:
    db.execute(accounts.delete().where(accounts.c.id == account.id))


def start_sign_in(db: Connection, account: Account, key_hash: str) -> None:
    db.execute(sign_ins.insert().values(key_hash=key_hash, account=account.id, time=utc_now()))
    change(db, account, signed_in_at=utc_now())
    own = select(sign_ins.c.id).where(sign_ins.c.account == account.id).order_by(sign_ins.c.id.desc())
    db.execute(sign_ins.delete().where(sign_ins.c.id.in_(own.offset(MOST_SIGN_INS))))


def end_sign_in(db: Connection, key_hash: str) -> None:
    db.execute(sign_ins.delete().where(sign_ins.c.key_hash == key_hash))


def end_sign_ins(db: Connection, account: Account) -> None:
    db.execute(sign_ins.delete().where(sign_ins.c.account == account.id))


def failures_since(db: Connection, since: datetime) -> list[tuple[str, str]]:
    """The folded name and the address of each."""
    return [(row.folded_name, row.address) for row in db.execute(select(failures).where(_is_recent(since)))]


def add_failure(db: Connection, name: str, address: str, forget_before: datetime) -> None:
    db.execute(failures.delete().where(~_is_recent(forget_before)))
    db.execute(failures.insert().values(folded_name=name.casefold(), address=address, time=utc_now()))


def forget_failures(db: Connection, name: str, address: str | None = None) -> None:
    of_name = failures.delete().where(failures.c.folded_name == name.casefold())
    db.execute(of_name if address is None else of_name.where(failures.c.address == address))


def _is_recent(since: datetime) -> ColumnElement[bool]:
    now = utc_now()  # bounded ahead too, or a clock that was once wrong would lock a name for years
    return failures.c.time.between(since, now + (now - since))


def _one(db: Connection, query: Any, **parameters: str) -> Account | None:
    row = db.execute(query, parameters).first()
    return Account(*row) if row else None
