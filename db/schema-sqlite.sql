-- cellwatch's store, format 0001, for reference: `cellwatch init` creates and upgrades it.
-- Times are seconds since 1970 UTC. Only cellwatch may write here.
-- For reports, the API and the exports are safer: they merge sources, and give only what is in force.

CREATE TABLE accounts (
    id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL,
    role TEXT NOT NULL,
    secret_hash TEXT NOT NULL,
    enabled BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    signed_in_at BIGINT,
    CONSTRAINT pk_accounts PRIMARY KEY (id),
    CONSTRAINT uq_accounts_folded_name UNIQUE (folded_name),
    CONSTRAINT uq_accounts_secret_hash UNIQUE (secret_hash)
);

CREATE TABLE alerts (
    id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    scope_level TEXT NOT NULL,
    scope_name TEXT NOT NULL,
    room TEXT NOT NULL,
    since BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    raised_at BIGINT NOT NULL,
    details JSON NOT NULL,
    part_of INTEGER,
    announced_at BIGINT,
    acknowledged_at BIGINT,
    shelved_until BIGINT,
    handled_by TEXT NOT NULL,
    note TEXT NOT NULL,
    cleared_at BIGINT,
    ending TEXT,
    CONSTRAINT pk_alerts PRIMARY KEY (id)
);
CREATE INDEX ix_alerts_cleared_at ON alerts (cleared_at);
CREATE INDEX ix_alerts_part_of ON alerts (part_of);
CREATE INDEX ix_alerts_scope_name ON alerts (scope_name);
CREATE INDEX ix_alerts_shelved_until ON alerts (shelved_until);

CREATE TABLE audit (
    id INTEGER NOT NULL,
    time BIGINT NOT NULL,
    who TEXT NOT NULL,
    action TEXT NOT NULL,
    details JSON NOT NULL,
    CONSTRAINT pk_audit PRIMARY KEY (id)
);
CREATE INDEX ix_audit_action ON audit (action);

CREATE TABLE cell_status (
    cell TEXT NOT NULL,
    stage TEXT NOT NULL,
    outage BOOLEAN NOT NULL,
    time BIGINT,
    stale_at BIGINT,
    measurements JSON NOT NULL,
    flags JSON NOT NULL,
    state TEXT,
    state_time BIGINT,
    state_since BIGINT,
    state_readings INTEGER NOT NULL,
    probabilities JSON NOT NULL,
    doubt TEXT NOT NULL,
    reasons JSON NOT NULL,
    model INTEGER,
    CONSTRAINT pk_cell_status PRIMARY KEY (cell)
);

CREATE TABLE cells (
    cell TEXT NOT NULL,
    oldest BIGINT NOT NULL,
    newest BIGINT NOT NULL,
    stored INTEGER NOT NULL,
    CONSTRAINT pk_cells PRIMARY KEY (cell)
);

CREATE TABLE early_rows (
    cell TEXT NOT NULL,
    time BIGINT NOT NULL,
    stage TEXT,
    needle_vibration DOUBLE,
    swing DOUBLE,
    effect_peak_voltage DOUBLE,
    effect_count DOUBLE,
    metal_level DOUBLE,
    bath_level DOUBLE,
    overfeed_count DOUBLE,
    underfeed_count DOUBLE,
    molecular_ratio DOUBLE,
    temperature DOUBLE,
    CONSTRAINT pk_early_rows PRIMARY KEY (cell, time)
);

CREATE TABLE events (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    since BIGINT NOT NULL,
    until BIGINT,
    scope_level TEXT NOT NULL,
    scope_name TEXT NOT NULL,
    note TEXT NOT NULL,
    author TEXT NOT NULL
);

CREATE TABLE facts (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    CONSTRAINT pk_facts PRIMARY KEY (name)
);

CREATE TABLE job_runs (
    id INTEGER NOT NULL,
    job TEXT NOT NULL,
    started_by TEXT NOT NULL,
    outcome TEXT NOT NULL,
    message JSON NOT NULL,
    host TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    lease_until BIGINT,
    CONSTRAINT pk_job_runs PRIMARY KEY (id)
);
CREATE INDEX ix_job_runs_job_id ON job_runs (job, id);
CREATE INDEX ix_job_runs_job_outcome_id ON job_runs (job, outcome, id);

CREATE TABLE labels (
    id INTEGER NOT NULL,
    cell TEXT NOT NULL,
    time BIGINT NOT NULL,
    label TEXT,
    operator TEXT NOT NULL,
    note TEXT NOT NULL,
    superheat DOUBLE,
    origin TEXT NOT NULL,
    entered_by TEXT NOT NULL,
    entered_at BIGINT NOT NULL,
    confirmed_by TEXT NOT NULL,
    request_key TEXT,
    CONSTRAINT pk_labels PRIMARY KEY (id),
    CONSTRAINT uq_labels_request_key UNIQUE (request_key)
);
CREATE INDEX ix_labels_cell_time_operator ON labels (cell, time, operator);
CREATE INDEX ix_labels_time ON labels (time);

CREATE TABLE models (
    id INTEGER NOT NULL,
    trained_at BIGINT NOT NULL,
    method TEXT NOT NULL,
    seed INTEGER NOT NULL,
    accepted BOOLEAN NOT NULL,
    on_trial BOOLEAN NOT NULL,
    figures JSON NOT NULL,
    settings JSON NOT NULL,
    content BLOB NOT NULL,
    CONSTRAINT pk_models PRIMARY KEY (id)
);

CREATE TABLE ranges (
    id INTEGER NOT NULL,
    indicator TEXT NOT NULL,
    lower DOUBLE NOT NULL,
    upper DOUBLE NOT NULL,
    origin TEXT NOT NULL,
    scope_level TEXT NOT NULL,
    scope_name TEXT NOT NULL,
    stage TEXT NOT NULL,
    since BIGINT,
    until BIGINT,
    author TEXT NOT NULL,
    entered_at BIGINT NOT NULL,
    CONSTRAINT pk_ranges PRIMARY KEY (id)
);

CREATE TABLE set_aside (
    source TEXT NOT NULL,
    time BIGINT,
    cell TEXT NOT NULL,
    field TEXT NOT NULL,
    reason TEXT NOT NULL,
    value TEXT NOT NULL,
    stands_for INTEGER NOT NULL
);
CREATE INDEX ix_set_aside_source_time ON set_aside (source, time);

CREATE TABLE sign_in_failures (
    id INTEGER NOT NULL,
    folded_name TEXT NOT NULL,
    address TEXT NOT NULL,
    time BIGINT NOT NULL,
    CONSTRAINT pk_sign_in_failures PRIMARY KEY (id)
);

CREATE TABLE source_health (
    name TEXT NOT NULL,
    last_success BIGINT,
    newest BIGINT,
    error JSON NOT NULL,
    failing_since BIGINT,
    progress JSON NOT NULL,
    CONSTRAINT pk_source_health PRIMARY KEY (name)
);

CREATE TABLE source_values (
    cell TEXT NOT NULL,
    time BIGINT NOT NULL,
    source INTEGER NOT NULL,
    stage TEXT,
    needle_vibration DOUBLE,
    swing DOUBLE,
    effect_peak_voltage DOUBLE,
    effect_count DOUBLE,
    metal_level DOUBLE,
    bath_level DOUBLE,
    overfeed_count DOUBLE,
    underfeed_count DOUBLE,
    molecular_ratio DOUBLE,
    temperature DOUBLE,
    CONSTRAINT pk_source_values PRIMARY KEY (cell, time, source)
)
 WITHOUT ROWID;

CREATE TABLE sources (
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    rank INTEGER NOT NULL,
    writes INTEGER NOT NULL,
    CONSTRAINT pk_sources PRIMARY KEY (id),
    CONSTRAINT uq_sources_name UNIQUE (name)
);

CREATE TABLE stage_changes (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    cell TEXT NOT NULL,
    since BIGINT NOT NULL,
    stage TEXT NOT NULL,
    author TEXT NOT NULL,
    from_source BOOLEAN NOT NULL
);
CREATE INDEX ix_stage_changes_cell_since ON stage_changes (cell, since);

CREATE TABLE states (
    id INTEGER NOT NULL,
    cell TEXT NOT NULL,
    time BIGINT NOT NULL,
    state TEXT,
    "p_H" DOUBLE,
    "p_F" DOUBLE,
    "p_L" DOUBLE,
    model INTEGER NOT NULL,
    doubt TEXT,
    live BOOLEAN NOT NULL,
    reasons JSON,
    scored_at BIGINT NOT NULL,
    CONSTRAINT pk_states PRIMARY KEY (id)
);
CREATE INDEX ix_states_cell_time ON states (cell, time);

CREATE TABLE suggestions (
    day BIGINT NOT NULL,
    cell TEXT NOT NULL,
    kind TEXT NOT NULL,
    CONSTRAINT pk_suggestions PRIMARY KEY (day, cell)
);

CREATE TABLE unscored (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    cell TEXT NOT NULL,
    first BIGINT NOT NULL,
    last BIGINT NOT NULL
);

CREATE TABLE uploads (
    "key" TEXT NOT NULL,
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    time BIGINT NOT NULL,
    content BLOB NOT NULL,
    CONSTRAINT pk_uploads PRIMARY KEY ("key")
);

CREATE TABLE wording (
    "key" TEXT NOT NULL,
    language TEXT NOT NULL,
    text TEXT NOT NULL,
    CONSTRAINT pk_wording PRIMARY KEY ("key", language)
);

CREATE TABLE alert_steps (
    id INTEGER NOT NULL,
    alert INTEGER NOT NULL,
    time BIGINT NOT NULL,
    action TEXT NOT NULL,
    who TEXT NOT NULL,
    note TEXT NOT NULL,
    CONSTRAINT pk_alert_steps PRIMARY KEY (id),
    CONSTRAINT fk_alert_steps_alert FOREIGN KEY(alert) REFERENCES alerts (id)
);
CREATE INDEX ix_alert_steps_alert ON alert_steps (alert);
CREATE INDEX ix_alert_steps_time ON alert_steps (time);

CREATE TABLE notices (
    id INTEGER NOT NULL,
    alert INTEGER NOT NULL,
    channel TEXT NOT NULL,
    queued_at BIGINT NOT NULL,
    tried_at BIGINT,
    fault JSON NOT NULL,
    sent_at BIGINT,
    CONSTRAINT pk_notices PRIMARY KEY (id),
    CONSTRAINT fk_notices_alert FOREIGN KEY(alert) REFERENCES alerts (id)
);
CREATE INDEX ix_notices_alert ON notices (alert);
CREATE INDEX ix_notices_sent_at ON notices (sent_at);

CREATE TABLE sign_ins (
    id INTEGER NOT NULL,
    key_hash TEXT NOT NULL,
    account INTEGER NOT NULL,
    time BIGINT NOT NULL,
    CONSTRAINT pk_sign_ins PRIMARY KEY (id),
    CONSTRAINT uq_sign_ins_key_hash UNIQUE (key_hash),
    CONSTRAINT fk_sign_ins_account FOREIGN KEY(account) REFERENCES accounts (id) ON DELETE CASCADE
);
CREATE INDEX ix_sign_ins_account ON sign_ins (account);

CREATE TABLE verdicts (
    model INTEGER NOT NULL,
    label_id INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    proposed TEXT,
    p_right DOUBLE,
    reason TEXT,
    settled BOOLEAN NOT NULL,
    CONSTRAINT pk_verdicts PRIMARY KEY (model, label_id),
    CONSTRAINT fk_verdicts_model FOREIGN KEY(model) REFERENCES models (id),
    CONSTRAINT fk_verdicts_label_id FOREIGN KEY(label_id) REFERENCES labels (id)
)
 WITHOUT ROWID;
