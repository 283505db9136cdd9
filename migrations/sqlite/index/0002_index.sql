-- The index: what lists, searches and totals read. It is filled from the journal in large batches.
-- Keep it column for column like postgres/0002_index.sql.

CREATE TABLE index_progress (
    id INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,
    -- The last journal row taken in. PostgreSQL deletes those rows instead, and keeps 0 here.
    applied INTEGER NOT NULL,
    -- Our clock at the last round, always rising.
    stamp INTEGER NOT NULL
) STRICT;
INSERT INTO index_progress VALUES (1, 0, 0, 0);

-- Deliveries that every filter treats alike. Any filter is a set of groups, so none ever skips a row.
CREATE TABLE delivery_groups (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    webhook_id INTEGER NOT NULL,
    event TEXT NOT NULL,
    state INTEGER NOT NULL,
    last_outcome INTEGER,
    total INTEGER NOT NULL
) STRICT;
CREATE INDEX delivery_groups_by_merchant ON delivery_groups (merchant_id);

CREATE TABLE grouped_deliveries (
    group_id INTEGER NOT NULL,
    id INTEGER NOT NULL,
    PRIMARY KEY (group_id, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE transaction_groups (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    withdrawal INTEGER NOT NULL,
    status TEXT NOT NULL,
    unnotified INTEGER NOT NULL,
    total INTEGER NOT NULL,
    amount_cents INTEGER NOT NULL,
    balance_cents INTEGER NOT NULL,
    changed_at INTEGER NOT NULL
) STRICT;
CREATE INDEX transaction_groups_by_merchant ON transaction_groups (merchant_id);

-- The id is that of the first event heard of it.
CREATE TABLE transactions (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    group_id INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    transaction_id TEXT NOT NULL,
    standing BLOB NOT NULL
) STRICT;
CREATE INDEX transactions_by_age ON transactions (group_id);
CREATE INDEX transactions_by_change ON transactions (group_id, changed_at);

CREATE TABLE later_events (
    transaction_key INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    PRIMARY KEY (transaction_key, event_id)
) STRICT, WITHOUT ROWID;

-- Hashes of transactionId, endToEndId and externalRef.
CREATE TABLE search_keys (
    hash INTEGER NOT NULL,
    transaction_key INTEGER NOT NULL,
    PRIMARY KEY (hash, transaction_key)
) STRICT, WITHOUT ROWID;
