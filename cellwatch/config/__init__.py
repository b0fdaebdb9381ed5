"""cellwatch.toml, validated."""

import os
import re
import tomllib
from datetime import time
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from cellwatch.config.alerts import Alerts
from cellwatch.config.base import Block, Clock, Database
from cellwatch.config.historian import Historians
from cellwatch.config.plant import Plant, Ranges
from cellwatch.config.service import Backup, Web
from cellwatch.errors import CellwatchError


class StoreDatabase(Database):
    url: str = Field("sqlite:///cellwatch.db", repr=False)

    @field_validator("url")
    @classmethod
    def _is_supported(cls, url: str) -> str:
        if not re.match(r"sqlite:///[^:]|postgresql(\+psycopg)?://", url):
            raise ValueError("the store is sqlite:///FILE or postgresql://USER@HOST/DATABASE")
        return url


class Learning(Block):
    method: Literal["ssnel", "flexcon-ce"] = "ssnel"
    seed: int = Field(0, ge=0, lt=2**31)
    daily_suggestions: int = Field(10, ge=0, le=200)


class Schedule(Block):
    sync_minutes: float = Field(5, gt=0, le=24 * 60)
    train_at: Clock = time(2, 30)


class Config(Block):
    plant: Plant
    store: StoreDatabase
    historian: Historians = Field(default_factory=list)
    ranges: Ranges = Field(default_factory=dict)
    startup_ranges: Ranges = Field(default_factory=dict)
    model: Learning
    schedule: Schedule
    alerts: Alerts
    web: Web
    backup: Backup


def load_config(path: Path) -> Config:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise CellwatchError("There is no %(path)s. `cellwatch init` writes one.", path=path) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CellwatchError("%(path)s is not TOML in UTF-8: %(error)s", path=path, error=error) from None
    return parse_config(_with_environment(settings), path.absolute().parent)


def parse_config(settings: dict[str, Any], folder: Path) -> Config:
    """Paths in `settings` are relative to `folder`."""
    # An absent block is validated as an empty one, so that its default paths are relative to the folder too.
    absent: dict[str, Any] = {name: {} for name, field in Config.model_fields.items() if field.is_required()}
    try:
        return Config.model_validate(absent | settings, context={"folder": folder})
    except ValidationError as error:
        faults = "\n".join(f"  {_key(fault['loc'])}{_advice(fault['msg'])}" for fault in error.errors())
        raise CellwatchError("The config is not valid:\n%(faults)s", faults=faults) from None


def _key(location: tuple[int | str, ...]) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return f"{key[1:]}: " if key else ""


def _advice(message: str) -> str:
    return message.removeprefix("Value error, ").replace("Field required", "must be set")


def _with_environment(value: Any) -> Any:
    """Replaces each ${NAME}, so that secrets can stay out of the file."""
    if isinstance(value, dict):
        return {key: _with_environment(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_environment(item) for item in value]
    return re.sub(r"\$\{(\w+)\}", _variable, value) if isinstance(value, str) else value


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise CellwatchError("The config uses the environment variable %(name)s, which is not set.", name=match[1])
    return os.environ[match[1]]
