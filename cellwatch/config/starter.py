"""The commented config that `init` writes."""

import json
from typing import Any

STARTER = """\
# cellwatch's settings. Only the time zone is required. Paths are relative to this file, and ${{NAME}} takes a value
# from the environment. docs/configuration.md has every key.

[plant]
timezone = {timezone}  # of the plant's clocks; it cannot change once there are readings
# name = "Potline 1"
# shifts = ["00:00", "08:00", "16:00"]  # the first begins the production day
# encoding = "utf-8"  # of CSV files; "gb18030" for those from Chinese Excel
# date_order = "dmy"  # only for dates such as 01/02/2026

[store]
url = "sqlite:///cellwatch.db"  # or "postgresql://user@host/database"

# Limits that are not set here start from the paper's, and are provisional.
# [ranges]
# temperature = [940, 962]

# One [[historian]] block per table; `cellwatch init --historian URL` proposes them. See docs/historians.md.
"""
EXAMPLE_HISTORIAN = """\
# [[historian]]
# url = "mysql+pymysql://reader@127.0.0.1/plant"
# password = "${HISTORIAN_PASSWORD}"
# table = "pot_daily"  # or query = "SELECT ..."
# columns = { cell = "pot_no", time = "report_date", temperature = "bath_temp" }
"""


def starter_config(timezone: str) -> str:
    return STARTER.format(timezone=_toml(timezone))


def historian_block(settings: dict[str, Any], comments: list[str], *, commented_out: bool = False) -> str:
    lines = ["[[historian]]"]
    for key, value in sorted(settings.items(), key=lambda setting: isinstance(setting[1], dict)):
        if isinstance(value, dict):
            lines += [f"{key}.{name} = {_toml(item)}" for name, item in value.items()]
        else:
            lines.append(f"{key} = {_toml(value)}")
    notes = [f"# {_toml(comment)[1:-1]}" for comment in comments]  # escaped, so that each stays one line
    return "\n".join(["", *notes, *(f"# {line}" if commented_out else line for line in lines), ""])


def _toml(value: Any) -> str:
    """TOML writes text, numbers, booleans and their lists as JSON does."""
    return json.dumps(value, ensure_ascii=False)
