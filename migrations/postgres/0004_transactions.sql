-- Transactions get real columns. Keep it column for column like sqlite/index/0004_transactions.sql.

-- The program converts these rows after the migrations, and then drops the table.
ALTER TABLE transactions RENAME TO transactions_format_1;
ALTER INDEX transactions_pkey RENAME TO transactions_format_1_pkey;
DROP INDEX transactions_by_age;
DROP INDEX transactions_by_change;

-- Kept for good, and not derived: once its events expire, this row is the only record of that money.
CREATE TABLE transactions (
    -- That of the first event heard of it.
    id BIGINT PRIMARY KEY,
    merchant_id BIGINT NOT NULL,
    group_id BIGINT NOT NULL,
    -- The API's updatedAt.
    changed_at BIGINT NOT NULL,
    -- What it adds to the merchant's balance.
    balance_cents BIGINT NOT NULL,
    -- Its transaction.paid: 0 none, 1 awaited, 2 accepted by a webhook (or expired in format 1), 3 expired.
    notice BIGINT NOT NULL,
    unnotified BIGINT NOT NULL,
    amount_cents BIGINT,
    fee_cents BIGINT,
    net_cents BIGINT,
    refunded_cents BIGINT,
    paid_at BIGINT,
    -- In seconds.
    expires_at BIGINT,
    transaction_id TEXT NOT NULL,
    -- pix_in or withdrawal.
    type TEXT NOT NULL,
    status TEXT NOT NULL,
    end_to_end_id TEXT,
    refund_end_to_end_id TEXT,
    -- That of a second payment, which is not counted.
    conflicting_end_to_end_id TEXT,
    external_ref TEXT,
    pix_payload TEXT,
    -- Which events the columns came from, so that a late event can be ranked. The first byte is the format.
    statements BYTEA NOT NULL
);
CREATE INDEX transactions_by_age ON transactions (group_id, id);
CREATE INDEX transactions_by_change ON transactions (group_id, changed_at, id);
CREATE INDEX conflicting_payments ON transactions (merchant_id) WHERE conflicting_end_to_end_id IS NOT NULL;
-- Rows pass through the unnotified groups, and reads walk the dead entries that they leave.
ALTER TABLE transactions SET (autovacuum_vacuum_scale_factor = 0.02);

-- Kept for good too: the endToEndIds and externalRefs that a transaction's events held, besides those in its row.
CREATE TABLE other_references (
    transaction_key BIGINT NOT NULL,
    reference TEXT NOT NULL,
    PRIMARY KEY (transaction_key, reference)
);

-- Summed again from the converted rows.
DELETE FROM transaction_groups;
ALTER TABLE transaction_groups DROP COLUMN changed_at;

-- Changes from the journal that could not be applied. `reindex` tries them again.
CREATE TABLE set_aside (
    id BIGINT PRIMARY KEY,
    merchant_id BIGINT NOT NULL,
    -- What is wrong without it: transaction, deliveries, or unknown for anything of the merchant's.
    subject TEXT NOT NULL,
    transaction_id TEXT,
    cause TEXT NOT NULL,
    -- As in the journal.
    format BIGINT NOT NULL,
    changes BYTEA NOT NULL
);
CREATE INDEX set_aside_by_merchant ON set_aside (merchant_id, subject, transaction_id);
