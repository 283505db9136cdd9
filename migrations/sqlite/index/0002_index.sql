-- The index: what lists, searches and totals read. It is filled from the journal in large batches.
-- Keep it column for column like postgres/0002_index.sql.

CREATE TABLE index_progress (
    id INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,
    -- The last journal row taken in. PostgreSQL deletes those rows instead, and keeps 0 here.
    applied INTEGER NOT NULL,
    -- Our clock at the last round, always rising.
    stamp INTEGER NOT NULL,
    reference_keys INTEGER NOT NULL
) STRICT;
INSERT INTO index_progress VALUES (1, 0, 0, 0, 0);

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
CREATE INDEX pending_groups ON delivery_groups (merchant_id) WHERE state = 0;

-- Events that matched no webhook are here too, under their own id, in groups whose webhook is 0.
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
CREATE INDEX unnotified_groups ON transaction_groups (merchant_id) WHERE unnotified = 1;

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

-- Hashes of transactionId, in group 0, and of endToEndId and externalRef, in groups of a million from 1 on.
-- Random keys dirty a page each in a large tree, and these groups keep the part being written small.
CREATE TABLE search_keys (
    group_id INTEGER NOT NULL,
    hash INTEGER NOT NULL,
    -- The transaction's.
    id INTEGER NOT NULL,
    PRIMARY KEY (group_id, hash, id)
) STRICT, WITHOUT ROWID;

-- For each hour and each São Paulo day: deliveries created then, by status, and answers, by time taken.
CREATE TABLE rollups (
    span INTEGER NOT NULL,
    start INTEGER NOT NULL,
    merchant_id INTEGER NOT NULL,
    pending INTEGER NOT NULL,
    success INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    within_5 INTEGER NOT NULL,
    within_10 INTEGER NOT NULL,
    within_25 INTEGER NOT NULL,
    within_50 INTEGER NOT NULL,
    within_75 INTEGER NOT NULL,
    within_100 INTEGER NOT NULL,
    within_150 INTEGER NOT NULL,
    within_200 INTEGER NOT NULL,
    within_300 INTEGER NOT NULL,
    within_500 INTEGER NOT NULL,
    within_750 INTEGER NOT NULL,
    within_1000 INTEGER NOT NULL,
    within_2000 INTEGER NOT NULL,
    within_4000 INTEGER NOT NULL,
    within_6000 INTEGER NOT NULL,
    within_8000 INTEGER NOT NULL,
    PRIMARY KEY (span, start, merchant_id)
) STRICT, WITHOUT ROWID;

-- How each URL has been answering.
CREATE TABLE health (
    target_id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    last_success_at INTEGER,
    failures INTEGER NOT NULL,
    first_failure_at INTEGER,
    incident_at INTEGER,
    is_failing INTEGER NOT NULL,
    -- The latest failure.
    last_outcome INTEGER,
    last_delivery INTEGER
) STRICT;
CREATE INDEX health_by_incident ON health (incident_at) WHERE incident_at IS NOT NULL;
CREATE INDEX failing_targets ON health (merchant_id) WHERE is_failing = 1;

-- SQLite alone: rows on their way into search_keys, packed with postcard.
CREATE TABLE key_log (
    id INTEGER PRIMARY KEY,
    entry BLOB NOT NULL
) STRICT;
