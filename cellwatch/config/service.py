"""The [web] and [backup] blocks."""

from datetime import time
from pathlib import Path

from pydantic import Field

from cellwatch.config.base import Block, ConfigPath


class Web(Block):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)


class Backup(Block):
    at: time = time(3, 30)
    folder: ConfigPath = Path("backups")
    keep: int = Field(14, ge=1)
