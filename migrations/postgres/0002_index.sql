-- The index: what lists, searches and totals read. It is filled from the journal in large batches.
-- Keep it column for column like sqlite/index/0002_index.sql.

CREATE TABLE index_progress (
    id BIGINT PRIMARY KEY,
    version BIGINT NOT NULL,
    -- The last journal row taken in. PostgreSQL deletes those rows instead, and keeps 0 here.
    applied BIGINT NOT NULL,
    -- Our clock at the last round, always rising.
    stamp BIGINT NOT NULL
);
INSERT INTO index_progress VALUES (1, 0, 0, 0);

-- Deliveries that every filter treats alike. Any filter is a set of groups, so none ever skips a row.
CREATE TABLE delivery_groups (
    id BIGINT PRIMARY KEY,
    merchant_id BIGINT NOT NULL,
    webhook_id BIGINT NOT NULL,
    event TEXT NOT NULL,
    state BIGINT NOT NULL,
    last_outcome BIGINT,
    total BIGINT NOT NULL
);
CREATE INDEX delivery_groups_by_merchant ON delivery_groups (merchant_id);

CREATE TABLE grouped_deliveries (
    group_id BIGINT NOT NULL,
    id BIGINT NOT NULL,
    PRIMARY KEY (group_id, id)
);

CREATE TABLE transaction_groups (
    id BIGINT PRIMARY KEY,
    merchant_id BIGINT NOT NULL,
    withdrawal BIGINT NOT NULL,
    status TEXT NOT NULL,
    unnotified BIGINT NOT NULL,
    total BIGINT NOT NULL,
    amount_cents BIGINT NOT NULL,
    balance_cents BIGINT NOT NULL,
    changed_at BIGINT NOT NULL
);
CREATE INDEX transaction_groups_by_merchant ON transaction_groups (merchant_id);

-- The id is that of the first event heard of it.
CREATE TABLE transactions (
    id BIGINT PRIMARY KEY,
    merchant_id BIGINT NOT NULL,
    group_id BIGINT NOT NULL,
    changed_at BIGINT NOT NULL,
    transaction_id TEXT NOT NULL,
    standing BYTEA NOT NULL
);
CREATE INDEX transactions_by_age ON transactions (group_id, id);
CREATE INDEX transactions_by_change ON transactions (group_id, changed_at, id);

CREATE TABLE later_events (
    transaction_key BIGINT NOT NULL,
    event_id BIGINT NOT NULL,
    PRIMARY KEY (transaction_key, event_id)
);

-- Hashes of transactionId, endToEndId and externalRef.
CREATE TABLE search_keys (
    hash BIGINT NOT NULL,
    transaction_key BIGINT NOT NULL,
    PRIMARY KEY (hash, transaction_key)
);
