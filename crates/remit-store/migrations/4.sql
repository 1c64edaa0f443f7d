-- 0: whole. 1: its arguments and result were erased. 2: the same, but a repeat is still known by its digest.
ALTER TABLE operations ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
CREATE INDEX operations_by_age ON operations (erased, created_at, id);
CREATE INDEX operations_by_task ON operations (task, created_at);
CREATE INDEX entries_by_operation ON entries (value) WHERE kind = 'operation_id';

-- 1 once it has ended and holds nothing more to erase, but perhaps its user's name.
ALTER TABLE tasks ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
CREATE INDEX tasks_whole ON tasks (created_at, id) WHERE erased = 0;
CREATE INDEX tasks_by_user ON tasks (user_name, tenant);

-- What is left of a run of records that retention removed: enough to compute their links.
CREATE TABLE audit_remains (
    chain BIGINT NOT NULL,
    -- Of the first.
    position BIGINT NOT NULL,
    -- The id of the record of the erasure.
    erasure TEXT NOT NULL,
    -- Of the last.
    link TEXT NOT NULL,
    leaves TEXT NOT NULL,
    PRIMARY KEY (chain, position)
);

-- Tasks whose records may still be on their way from some process, and are to be written erased.
CREATE TABLE tombstones (
    task TEXT NOT NULL,
    erasure TEXT NOT NULL,
    -- The greatest id of a decision that it holds for.
    through TEXT NOT NULL,
    with_name BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (task, erasure)
);
-- Raised with each new tombstone, so that writers know when to read them again.
ALTER TABLE counters ADD COLUMN tombstones BIGINT NOT NULL DEFAULT 0;
