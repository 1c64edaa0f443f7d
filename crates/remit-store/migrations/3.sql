-- The index of the audit record. All of it is derived from the records, and `verify` derives it again.

-- One row. Whatever changes the index, or a record, raises the revision.
CREATE TABLE audit_index (
    revision BIGINT NOT NULL
);
INSERT INTO audit_index (revision) VALUES (0);

-- Blocks count from 1. The times are those of a block's earliest and latest record.
CREATE TABLE audit_blocks (
    block BIGINT NOT NULL PRIMARY KEY,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL
);

-- The records of a block. A chain's spans follow each other from position 1, with no gap.
CREATE TABLE audit_spans (
    chain BIGINT NOT NULL,
    first_position BIGINT NOT NULL,
    last_position BIGINT NOT NULL,
    block BIGINT NOT NULL,
    PRIMARY KEY (chain, last_position)
);
CREATE INDEX audit_spans_by_block ON audit_spans (block);

-- Which of a block's records have which values, and its counts.
CREATE TABLE audit_parts (
    block BIGINT NOT NULL,
    part BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (block, part)
);

-- A block's first record with each destination. `term` is a hash of the tenant and the destination, and
-- `tenant` a hash of the tenant.
CREATE TABLE audit_sightings (
    block BIGINT NOT NULL,
    term TEXT NOT NULL,
    tenant TEXT NOT NULL,
    at BIGINT NOT NULL,
    chain BIGINT NOT NULL,
    position BIGINT NOT NULL
);
CREATE INDEX audit_sightings_by_block ON audit_sightings (block);
CREATE INDEX audit_sightings_by_term ON audit_sightings (term, at);

-- The earliest sighting of each term.
CREATE TABLE audit_firsts (
    term TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE INDEX audit_firsts_by_time ON audit_firsts (at);
CREATE INDEX audit_firsts_by_tenant ON audit_firsts (tenant, at);
