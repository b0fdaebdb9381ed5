"""The [web] and [backup] blocks."""

from datetime import time
from pathlib import Path

from pydantic import Field, IPvAnyNetwork

from cellwatch.config.base import Block, Clock, ConfigPath


class Web(Block):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    trusted_proxies: list[IPvAnyNetwork] = Field(default_factory=list)  # whose X-Forwarded-* headers are believed
    idle_hours: int = Field(72, ge=13, le=24 * 365)  # ends an unused sign-in, but never within a shift, nor a viewer's


class Backup(Block):
    at: Clock = time(3, 30)
    folder: ConfigPath = Path("backups")
    keep: int = Field(14, ge=1)
