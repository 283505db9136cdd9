-- The index: what lists, searches and totals read. It is filled from the journal in large batches.
-- Keep it column for column like sqlite/index/0002_index.sql.

CREATE TABLE index_progress (
    id BIGINT PRIMARY KEY,
    version BIGINT NOT NULL,
    -- The last journal row taken in. PostgreSQL deletes those rows instead, and keeps 0 here.
    applied BIGINT NOT NULL,
    -- Our clock at the last round, always rising.
    stamp BIGINT NOT NULL,
    reference_keys BIGINT NOT NULL
);
INSERT INTO index_progress VALUES (1, 0, 0, 0, 0);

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
CREATE INDEX pending_groups ON delivery_groups (merchant_id) WHERE state = 0;

-- Events that matched no webhook are here too, under their own id, in groups whose webhook is 0.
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
CREATE INDEX unnotified_groups ON transaction_groups (merchant_id) WHERE unnotified = 1;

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

-- Hashes of transactionId, in group 0, and of endToEndId and externalRef, in groups of a million from 1 on.
-- Random keys dirty a page each in a large tree, and these groups keep the part being written small.
CREATE TABLE search_keys (
    group_id BIGINT NOT NULL,
    hash BIGINT NOT NULL,
    -- The transaction's.
    id BIGINT NOT NULL
);
-- Group 0 is written all over, and each checkpoint has its pages logged again, so its index is kept narrow.
CREATE INDEX transaction_id_keys ON search_keys (hash) WHERE group_id = 0;
CREATE UNIQUE INDEX reference_keys ON search_keys (group_id, hash, id) WHERE group_id <> 0;

-- For each hour and each São Paulo day: deliveries created then, by status, and answers, by time taken.
CREATE TABLE rollups (
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    merchant_id BIGINT NOT NULL,
    pending BIGINT NOT NULL,
    success BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    within_5 BIGINT NOT NULL,
    within_10 BIGINT NOT NULL,
    within_25 BIGINT NOT NULL,
    within_50 BIGINT NOT NULL,
    within_75 BIGINT NOT NULL,
    within_100 BIGINT NOT NULL,
    within_150 BIGINT NOT NULL,
    within_200 BIGINT NOT NULL,
    within_300 BIGINT NOT NULL,
    within_500 BIGINT NOT NULL,
    within_750 BIGINT NOT NULL,
    within_1000 BIGINT NOT NULL,
    within_2000 BIGINT NOT NULL,
    within_4000 BIGINT NOT NULL,
    within_6000 BIGINT NOT NULL,
    within_8000 BIGINT NOT NULL,
    PRIMARY KEY (span, start, merchant_id)
);

-- How each URL has been answering.
CREATE TABLE health (
    target_id BIGINT PRIMARY KEY,
    merchant_id BIGINT NOT NULL,
    last_success_at BIGINT,
    failures BIGINT NOT NULL,
    first_failure_at BIGINT,
    incident_at BIGINT,
    is_failing BIGINT NOT NULL,
    -- The latest failure.
    last_outcome BIGINT,
    last_delivery BIGINT
);
CREATE INDEX health_by_incident ON health (incident_at) WHERE incident_at IS NOT NULL;
CREATE INDEX failing_targets ON health (merchant_id) WHERE is_failing = 1;

-- Rows pass through the pending and unnotified groups, and reads walk the dead entries that they leave.
ALTER TABLE grouped_deliveries SET (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE transactions SET (autovacuum_vacuum_scale_factor = 0.02);
