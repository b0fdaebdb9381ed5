"""The first store."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.BigInteger()  # seconds since 1970 UTC
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
CELL = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("signed_in_at", MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_accounts"),
        sa.UniqueConstraint("folded_name", name="uq_accounts_folded_name"),
        sa.UniqueConstraint("secret_hash", name="uq_accounts_secret_hash"),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("scope_level", sa.Text(), nullable=False),
        sa.Column("scope_name", sa.Text(), nullable=False),
        sa.Column("room", sa.Text(), nullable=False),
        sa.Column("since", MOMENT, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("raised_at", MOMENT, nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("part_of", sa.Integer()),
        sa.Column("announced_at", MOMENT),
        sa.Column("acknowledged_at", MOMENT),
        sa.Column("shelved_until", MOMENT),
        sa.Column("handled_by", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("cleared_at", MOMENT),
        sa.Column("ending", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_alerts"),
    )
    op.create_index("ix_alerts_cleared_at", "alerts", ["cleared_at"])
    op.create_index("ix_alerts_part_of", "alerts", ["part_of"])
    op.create_index("ix_alerts_scope_name", "alerts", ["scope_name"])
    op.create_index("ix_alerts_shelved_until", "alerts", ["shelved_until"])
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
    )
    op.create_index("ix_audit_action", "audit", ["action"])
    op.create_table(
        "cell_status",
        sa.Column("cell", CELL, nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("outage", sa.Boolean(), nullable=False),
        sa.Column("time", MOMENT),
        sa.Column("stale_at", MOMENT),
        sa.Column("measurements", sa.JSON(), nullable=False),
        sa.Column("flags", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("state_time", MOMENT),
        sa.Column("state_since", MOMENT),
        sa.Column("state_readings", sa.Integer(), nullable=False),
        sa.Column("probabilities", sa.JSON(), nullable=False),
        sa.Column("doubt", sa.Text(), nullable=False),
        sa.Column("reasons", sa.JSON(), nullable=False),
        sa.Column("model", sa.Integer()),
        sa.PrimaryKeyConstraint("cell", name="pk_cell_status"),
    )
    op.create_table(
        "cells",
        sa.Column("cell", CELL, nullable=False),
        sa.Column("oldest", MOMENT, nullable=False),
        sa.Column("newest", MOMENT, nullable=False),
        sa.Column("stored", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("cell", name="pk_cells"),
    )
    op.create_table(
        "early_rows",
        sa.Column("cell", CELL, nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.Column("stage", sa.Text()),
        sa.Column("needle_vibration", sa.Double()),
        sa.Column("swing", sa.Double()),
        sa.Column("effect_peak_voltage", sa.Double()),
        sa.Column("effect_count", sa.Double()),
        sa.Column("metal_level", sa.Double()),
        sa.Column("bath_level", sa.Double()),
        sa.Column("overfeed_count", sa.Double()),
        sa.Column("underfeed_count", sa.Double()),
        sa.Column("molecular_ratio", sa.Double()),
        sa.Column("temperature", sa.Double()),
        sa.PrimaryKeyConstraint("cell", "time", name="pk_early_rows"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("since", MOMENT, nullable=False),
        sa.Column("until", MOMENT),
        sa.Column("scope_level", sa.Text(), nullable=False),
        sa.Column("scope_name", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "facts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_facts"),
    )
    op.create_table(
        "job_runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("started_by", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("message", sa.JSON(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("finished_at", MOMENT),
        sa.Column("lease_until", MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_job_runs"),
    )
    op.create_index("ix_job_runs_job_id", "job_runs", ["job", "id"])
    op.create_index("ix_job_runs_job_outcome_id", "job_runs", ["job", "outcome", "id"])
    op.create_table(
        "labels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("cell", CELL, nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.Column("label", sa.Text()),
        sa.Column("operator", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("superheat", sa.Double()),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("entered_by", sa.Text(), nullable=False),
        sa.Column("entered_at", MOMENT, nullable=False),
        sa.Column("confirmed_by", sa.Text(), nullable=False),
        sa.Column("request_key", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_labels"),
        sa.UniqueConstraint("request_key", name="uq_labels_request_key"),
    )
    op.create_index("ix_labels_cell_time_operator", "labels", ["cell", "time", "operator"])
    op.create_index("ix_labels_time", "labels", ["time"])
    op.create_table(
        "models",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("trained_at", MOMENT, nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("accepted", sa.Boolean(), nullable=False),
        sa.Column("on_trial", sa.Boolean(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
    )
    op.create_table(
        "ranges",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("indicator", sa.Text(), nullable=False),
        sa.Column("lower", sa.Double(), nullable=False),
        sa.Column("upper", sa.Double(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("scope_level", sa.Text(), nullable=False),
        sa.Column("scope_name", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("since", MOMENT),
        sa.Column("until", MOMENT),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("entered_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_ranges"),
    )
    op.create_table(
        "set_aside",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("time", MOMENT),
        sa.Column("cell", sa.Text(), nullable=False),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("stands_for", sa.Integer(), nullable=False),
    )
    op.create_index("ix_set_aside_source_time", "set_aside", ["source", "time"])
    op.create_table(
        "sign_in_failures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_sign_in_failures"),
    )
    op.create_table(
        "source_health",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("last_success", MOMENT),
        sa.Column("newest", MOMENT),
        sa.Column("error", sa.JSON(), nullable=False),
        sa.Column("failing_since", MOMENT),
        sa.Column("progress", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_source_health"),
    )
    op.create_table(
        "source_values",
        sa.Column("cell", CELL, nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.Column("source", sa.Integer(), nullable=False),
        sa.Column("stage", sa.Text()),
        sa.Column("needle_vibration", sa.Double()),
        sa.Column("swing", sa.Double()),
        sa.Column("effect_peak_voltage", sa.Double()),
        sa.Column("effect_count", sa.Double()),
        sa.Column("metal_level", sa.Double()),
        sa.Column("bath_level", sa.Double()),
        sa.Column("overfeed_count", sa.Double()),
        sa.Column("underfeed_count", sa.Double()),
        sa.Column("molecular_ratio", sa.Double()),
        sa.Column("temperature", sa.Double()),
        sa.PrimaryKeyConstraint("cell", "time", "source", name="pk_source_values"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sources",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("writes", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_sources"),
        sa.UniqueConstraint("name", name="uq_sources_name"),
    )
    op.create_table(
        "stage_changes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("cell", CELL, nullable=False),
        sa.Column("since", MOMENT, nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("from_source", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_stage_changes"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_stage_changes_cell_since", "stage_changes", ["cell", "since"])
    op.create_table(
        "states",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("cell", CELL, nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("p_H", sa.Double()),
        sa.Column("p_F", sa.Double()),
        sa.Column("p_L", sa.Double()),
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("doubt", sa.Text()),
        sa.Column("live", sa.Boolean(), nullable=False),
        sa.Column("reasons", sa.JSON()),
        sa.Column("scored_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_states"),
    )
    op.create_index("ix_states_cell_time", "states", ["cell", "time"])
    op.create_table(
        "suggestions",
        sa.Column("day", MOMENT, nullable=False),
        sa.Column("cell", CELL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("day", "cell", name="pk_suggestions"),
    )
    op.create_table(
        "unscored",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("cell", CELL, nullable=False),
        sa.Column("first", MOMENT, nullable=False),
        sa.Column("last", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_unscored"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "uploads",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_uploads"),
    )
    op.create_table(
        "wording",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", "language", name="pk_wording"),
    )
    op.create_table(
        "alert_steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("alert", sa.Integer(), nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["alert"], ["alerts.id"], name="fk_alert_steps_alert"),
        sa.PrimaryKeyConstraint("id", name="pk_alert_steps"),
    )
    op.create_index("ix_alert_steps_alert", "alert_steps", ["alert"])
    op.create_index("ix_alert_steps_time", "alert_steps", ["time"])
    op.create_table(
        "notices",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("alert", sa.Integer(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("queued_at", MOMENT, nullable=False),
        sa.Column("tried_at", MOMENT),
        sa.Column("fault", sa.JSON(), nullable=False),
        sa.Column("sent_at", MOMENT),
        sa.ForeignKeyConstraint(["alert"], ["alerts.id"], name="fk_notices_alert"),
        sa.PrimaryKeyConstraint("id", name="pk_notices"),
    )
    op.create_index("ix_notices_alert", "notices", ["alert"])
    op.create_index("ix_notices_sent_at", "notices", ["sent_at"])
    op.create_table(
        "sign_ins",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key_hash", sa.Text(), nullable=False),
        sa.Column("account", sa.Integer(), nullable=False),
        sa.Column("time", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["account"], ["accounts.id"], name="fk_sign_ins_account", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_sign_ins"),
        sa.UniqueConstraint("key_hash", name="uq_sign_ins_key_hash"),
    )
    op.create_index("ix_sign_ins_account", "sign_ins", ["account"])
    op.create_table(
        "verdicts",
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("label_id", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("proposed", sa.Text()),
        sa.Column("p_right", sa.Double()),
        sa.Column("reason", sa.Text()),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name="fk_verdicts_label_id"),
        sa.ForeignKeyConstraint(["model"], ["models.id"], name="fk_verdicts_model"),
        sa.PrimaryKeyConstraint("model", "label_id", name="pk_verdicts"),
        sqlite_with_rowid=False,
    )
