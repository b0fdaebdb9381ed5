"""The menus. Each area lists its own links, as `MENU` beside its `blueprint`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from flask import current_app, request
from flask_login import current_user

Group = Literal["main", "engineering", "admin", "account"]


@dataclass(frozen=True)
class Link:
    endpoint: str
    title: str
    role: str = "viewer"
    group: Group = "main"
    order: int = 50
    icon: str = "report"
    count: Callable[[], int] | None = None  # how many things wait there


def menu(group: Group) -> list[Link]:
    if not current_user.is_authenticated:
        return []
    return [link for link in _links() if link.group == group and current_user.may(link.role)]


def current_link() -> Link | None:
    """The link to this page, or else the first into its blueprint."""
    near = [link for link in _links() if link.endpoint.rpartition(".")[0] == request.blueprint]
    return min(near, key=lambda link: link.endpoint != request.endpoint, default=None)


def _links() -> list[Link]:
    return current_app.extensions["menu"]
