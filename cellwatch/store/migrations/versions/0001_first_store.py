"""The first store."""

from alembic import op

from cellwatch.store.schema import whole_metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    whole_metadata().create_all(op.get_bind())
