ALTER TABLE operations ADD COLUMN answer TEXT;
CREATE INDEX operations_by_digest ON operations (task, digest, created_at) WHERE state <> 'closed';
CREATE INDEX operations_by_task_state ON operations (task, state, expires_at) WHERE state <> 'closed';
-- Only the results that are still held, so that a sweep does not visit history.
CREATE INDEX operations_with_result ON operations (expires_at) WHERE result IS NOT NULL;

CREATE TABLE entries (
    kind TEXT NOT NULL,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, tenant, name)
);
CREATE INDEX entries_by_due ON entries (kind, due_at, tenant, name);
