-- Transactions get real columns. Keep it column for column like postgres/0004_transactions.sql.

-- The program converts these rows after the migrations, and then drops the table.
ALTER TABLE transactions RENAME TO transactions_format_1;
DROP INDEX transactions_by_age;
DROP INDEX transactions_by_change;

-- Kept for good, and not derived: once its events expire, this row is the only record of that money.
CREATE TABLE transactions (
    -- That of the first event heard of it.
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    group_id INTEGER NOT NULL,
    -- The API's updatedAt.
    changed_at INTEGER NOT NULL,
    -- What it adds to the merchant's balance.
    balance_cents INTEGER NOT NULL,
    -- Its transaction.paid: 0 none, 1 awaited, 2 accepted by a webhook (or expired in format 1), 3 expired.
    notice INTEGER NOT NULL,
    unnotified INTEGER NOT NULL,
    amount_cents INTEGER,
    fee_cents INTEGER,
    net_cents INTEGER,
    refunded_cents INTEGER,
    paid_at INTEGER,
    -- In seconds.
    expires_at INTEGER,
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
    statements BLOB NOT NULL
) STRICT;
CREATE INDEX transactions_by_age ON transactions (group_id);
CREATE INDEX transactions_by_change ON transactions (group_id, changed_at);
CREATE INDEX conflicting_payments ON transactions (merchant_id) WHERE conflicting_end_to_end_id IS NOT NULL;

-- Kept for good too: the endToEndIds and externalRefs that a transaction's events held, besides those in its row.
CREATE TABLE other_references (
    transaction_key INTEGER NOT NULL,
    reference TEXT NOT NULL,
    PRIMARY KEY (transaction_key, reference)
) STRICT, WITHOUT ROWID;

-- Summed again from the converted rows.
DELETE FROM transaction_groups;
ALTER TABLE transaction_groups DROP COLUMN changed_at;

-- Changes from the journal that could not be applied. `reindex` tries them again.
CREATE TABLE set_aside (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    -- What is wrong without it: transaction, deliveries, or unknown for anything of the merchant's.
    subject TEXT NOT NULL,
    transaction_id TEXT,
    cause TEXT NOT NULL,
    -- As in the journal.
    format INTEGER NOT NULL,
    changes BLOB NOT NULL
) STRICT;
CREATE INDEX set_aside_by_merchant ON set_aside (merchant_id, subject, transaction_id);

ALTER TABLE key_log ADD COLUMN format INTEGER NOT NULL DEFAULT 1;
