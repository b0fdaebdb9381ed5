"""What all blocks of the config share."""

import difflib
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationInfo, model_validator
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

DEFAULT_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "mariadb": "pymysql", "oracle": "oracledb"}


def nearest(word: str, known: list[str]) -> str:
    return difflib.get_close_matches(word, known, n=1, cutoff=0)[0]


def refuse_unknown(keys: Any, known: list[str]) -> None:
    for key in keys:
        if key not in known:
            raise ValueError(f"unknown key '{key}'; the nearest known one is '{nearest(key, known)}'")


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path.cwd()) / path


def _on_the_plants_clock(clock: time) -> time:
    if clock.tzinfo:
        raise ValueError("give the time on the plant's clock, without an offset")
    return clock


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Clock = Annotated[time, AfterValidator(_on_the_plants_clock)]


class Block(BaseModel):
    model_config = ConfigDict(validate_default=True, hide_input_in_errors=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            refuse_unknown(given, list(cls.model_fields))
        return given


class Database(Block):
    url: str = Field(repr=False)
    password: SecretStr | None = None  # given apart, it needs no escaping

    @property
    def address(self) -> URL:
        """Prints with its password hidden."""
        address = make_url(self.url)
        if driver := DEFAULT_DRIVERS.get(address.drivername):
            address = address.set(drivername=f"{address.drivername}+{driver}")
        return address.set(password=self.password.get_secret_value()) if self.password else address

    @model_validator(mode="after")
    def _has_a_usable_url(self, info: ValidationInfo) -> Self:
        try:
            address = self.address
        except (ArgumentError, ValueError):
            raise ValueError("url must look like postgresql://user@host/database or sqlite:///file.db") from None
        if "@" in (address.host or ""):
            raise ValueError("the password in url holds an '@'; give it under the key 'password' instead")
        if address.get_backend_name() == "sqlite" and address.database and "uri" not in address.query:
            in_folder = address.set(database=str(_beside_config(Path(address.database), info)))
            self.url = in_folder.render_as_string()
        return self
