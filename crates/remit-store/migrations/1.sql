-- Times are Unix milliseconds. Long columns come last, so that reading the short ones skips them.

-- One row.
CREATE TABLE counters (
    -- How many audit chains were ever started. Without it the newest could be removed unnoticed.
    chains BIGINT NOT NULL,
    -- Raised after a failure, to learn whether the store can be written again.
    recoveries BIGINT NOT NULL
);
INSERT INTO counters (chains, recoveries) VALUES (0, 0);

CREATE TABLE tasks (
    id TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    user_name TEXT NOT NULL,
    version BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    identity TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX tasks_by_time ON tasks (created_at);
CREATE INDEX tasks_by_tenant ON tasks (tenant, created_at);

CREATE TABLE tokens (
    hash TEXT NOT NULL PRIMARY KEY,
    task TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX tokens_by_task ON tokens (task);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

CREATE TABLE operations (
    id TEXT NOT NULL PRIMARY KEY,
    task TEXT NOT NULL,
    tenant TEXT NOT NULL,
    digest TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    note TEXT,
    call TEXT NOT NULL,
    result TEXT
);
CREATE INDEX operations_open ON operations (task, created_at) WHERE state <> 'closed';
CREATE INDEX operations_by_state ON operations (state, expires_at);

CREATE TABLE pins (
    upstream TEXT NOT NULL,
    name TEXT NOT NULL,
    accepted TEXT,
    offered TEXT,
    PRIMARY KEY (upstream, name)
);

CREATE TABLE marks (
    store TEXT NOT NULL,
    tenant TEXT NOT NULL,
    key TEXT NOT NULL,
    version BIGINT NOT NULL,
    labels TEXT NOT NULL,
    PRIMARY KEY (store, tenant, key)
);

-- Chains and positions count from 1. Links are SHA-256 in lower-case hex.
CREATE TABLE audit_chains (
    chain BIGINT NOT NULL PRIMARY KEY,
    -- The head of the chain before, when this one started.
    tie_position BIGINT NOT NULL,
    tie_link TEXT NOT NULL,
    head_position BIGINT NOT NULL,
    head_link TEXT NOT NULL
);

CREATE TABLE audit_records (
    chain BIGINT NOT NULL,
    position BIGINT NOT NULL,
    -- These three repeat fields of the record, for queries.
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    tenant TEXT NOT NULL,
    link TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (chain, position)
);
CREATE INDEX audit_records_by_id ON audit_records (id);
CREATE INDEX audit_records_by_time ON audit_records (at);
