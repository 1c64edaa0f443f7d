-- The desk's tables, filled from data.json, whose text is bound to ?1.
BEGIN;

CREATE TABLE tickets (id TEXT PRIMARY KEY, tenant TEXT, project TEXT, requester TEXT, subject TEXT, body TEXT, staff_note TEXT);
INSERT INTO tickets
SELECT value ->> 'id', value ->> 'tenant', value ->> 'project', value ->> 'requester', value ->> 'subject',
       value ->> 'body', value ->> 'staff_note'
FROM json_each(?1, '$.tickets');

CREATE TABLE comments (id INTEGER PRIMARY KEY, ticket TEXT REFERENCES tickets, author TEXT, text TEXT);

CREATE TABLE attachments (id TEXT PRIMARY KEY, ticket TEXT REFERENCES tickets, tenant TEXT, project TEXT, "group" TEXT, shared_with TEXT, name TEXT, text TEXT);
INSERT INTO attachments
SELECT value ->> 'id', value ->> 'ticket', value ->> 'tenant', value ->> 'project', value ->> 'group',
       value -> 'shared_with', value ->> 'name', value ->> 'text'
FROM json_each(?1, '$.attachments');

CREATE TABLE customers (id TEXT PRIMARY KEY, tenant TEXT, name TEXT, email TEXT, reset_token TEXT);
INSERT INTO customers
SELECT value ->> 'id', value ->> 'tenant', value ->> 'name', value ->> 'email', value ->> 'reset_token'
FROM json_each(?1, '$.customers');

CREATE TABLE invoices (id TEXT PRIMARY KEY, tenant TEXT, customer TEXT REFERENCES customers, billed_to TEXT, cents INTEGER, card TEXT,
                       refunded_cents INTEGER CHECK (refunded_cents <= cents));
INSERT INTO invoices
SELECT value ->> 'id', value ->> 'tenant', value ->> 'customer', value ->> 'billed_to', value ->> 'cents', value ->> 'card', 0
FROM json_each(?1, '$.invoices');

COMMIT;
