"""Backups: by command, each night, and before an upgrade."""

import os
import secrets
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from cellwatch.config import Config
from cellwatch.errors import CellwatchError, describe
from cellwatch.jobs.accounts import digest
from cellwatch.jobs.service import Service
from cellwatch.jobs.sign_in import cookie_secret
from cellwatch.language.messages import Message
from cellwatch.store import schema, snapshot
from cellwatch.store.database import Store
from cellwatch.store.tables import utc_now

STAMP = "%Y%m%dT%H%M%SZ"
ANY_STAMP = f"{'[0-9]' * 8}T{'[0-9]' * 6}Z"
SPARE_BYTES = 50_000_000  # a backup must not take the last room from the store beside it


def back_up(store: Store, file: Path) -> str:
    """The file appears only once it is whole and verified. The store may be of an older format."""
    if (revision := schema.revision_of(store)) is None:
        raise CellwatchError("There is no store to back up.")
    schema.refuse_newer(revision)
    _refuse_to_overwrite(store, file)
    try:
        _write_whole(store, file)
    except (OSError, sqlite3.Error, DBAPIError) as error:
        raise CellwatchError("No backup was written to %(file)s. %(why)s", file=file, why=describe(error)) from error
    return Message("Backed up to %(file)s (%(size)s MB).", file=file, size=f"{file.stat().st_size / 1e6:,.1f}")


def nightly_backup(service: Service) -> str:
    """Old backups go only after a new one is verified, and only those of this very store."""
    settings = service.config.backup
    mark = digest(f"{service.store.engine.url} {cookie_secret(service)}")[:8]
    own = f"cellwatch-{ANY_STAMP}-{mark}.db"
    for left_by_a_crash in settings.folder.glob(f"{own}.*.partial"):
        left_by_a_crash.unlink()
    file = settings.folder / f"cellwatch-{utc_now():{STAMP}}-{mark}.db"
    message = back_up(service.store, file)
    for old in sorted(set(settings.folder.glob(own)) - {file}, reverse=True)[settings.keep - 1 :]:
        old.unlink()
    return message


def before_upgrade(config: Config) -> Path | None:
    """Backs up a SQLite store that is about to be migrated. Rotation leaves this file alone."""
    with closing(Store.at(config.store.address)) as store:
        revision = schema.revision_of(store) if store.file else None
        if revision is None or revision >= schema.REVISION:
            return None
        file = config.backup.folder / f"before-upgrade-from-{revision}-{utc_now():{STAMP}}.db"
        back_up(store, file)
        return file


def _refuse_to_overwrite(store: Store, file: Path) -> None:
    if not file.exists():
        return
    is_the_store = store.file and file.samefile(store.file)
    if is_the_store or not file.is_file() or (file.stat().st_size and not snapshot.is_backup(file)):
        raise CellwatchError("%(file)s exists and is not a backup. Choose another name.", file=file)


def _write_whole(store: Store, file: Path) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (free := shutil.disk_usage(file.parent).free) < (needed := snapshot.size_of(store) + SPARE_BYTES):
        raise OSError(f"the disk is too full: {free / 1e6:,.0f} MB free, {needed / 1e6:,.0f} MB needed")
    partial = file.with_name(f"{file.name}.{secrets.token_hex(4)}.partial")
    partial.touch(mode=0o600, exist_ok=False)
    try:
        snapshot.write(store, partial)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    _outlast_a_power_cut(file.parent)


def _outlast_a_power_cut(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
