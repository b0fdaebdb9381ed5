"""The [[historian]] blocks."""

from cellwatch.config.base import Database


class Historian(Database):
    name: str = ""
    table: str | None = None
    query: str | None = None
    columns: dict[str, str]
