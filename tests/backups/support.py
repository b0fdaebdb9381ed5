"""What the tests of backing up and of restoring share."""

import os
import subprocess
import sys

import pytest
from alembic import op

ZONE = "Asia/Shanghai"


posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX file modes and limits")


def spoil(file, at_byte):
    content = bytearray(file.read_bytes())
    content[at_byte] ^= 1
    file.write_bytes(content)


def add_a_table():
    op.execute("CREATE TABLE added_later (note text)")


def run_cramped(service, folder, most_bytes, *command):
    """The system refuses to let any file grow past `most_bytes`, as on a full disk."""
    (folder / "cellwatch.toml").write_text(f'[plant]\ntimezone = "{ZONE}"\n[store]\nurl = "{service.config.store.url}"')
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))"
    program = [sys.executable, "-B", "-c", f"{limit}; from cellwatch.cli import main; main()"]
    result = subprocess.run([*program, *command], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 1
    return result.stderr
