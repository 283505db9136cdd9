-- The ledger: everything that can't be derived. Times are epoch milliseconds, and flags are 0 or 1.
-- Keep it column for column like postgres/0001_ledger.sql.

CREATE TABLE installation (
    id INTEGER PRIMARY KEY,
    -- A known text sealed with the encryption key, so that a wrong key stops the start.
    key_check BLOB NOT NULL
) STRICT;

CREATE TABLE merchants (
    id INTEGER PRIMARY KEY,
    public_id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    -- The name and the id in lower case, which SQLite could not do for accented letters.
    searchable TEXT NOT NULL,
    opening_balance_cents INTEGER NOT NULL,
    -- Goes up with every change to the merchant's webhooks. Caches are checked against it.
    version INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- A URL without its credentials. Deliveries belong to it, and so outlive the webhook.
CREATE TABLE targets (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    url TEXT NOT NULL,
    UNIQUE (merchant_id, url)
) STRICT;

CREATE TABLE webhooks (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    target_id INTEGER NOT NULL UNIQUE,
    categories INTEGER NOT NULL,
    description TEXT NOT NULL,
    paused INTEGER NOT NULL,
    -- Secrets and credentials, as encrypted JSON.
    sealed BLOB NOT NULL
) STRICT;
CREATE INDEX webhooks_by_merchant ON webhooks (merchant_id);

CREATE TABLE api_keys (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    hash BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    last_characters TEXT NOT NULL
) STRICT;
CREATE INDEX api_keys_by_merchant ON api_keys (merchant_id);

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    -- Null for staff.
    merchant_id INTEGER,
    email TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    -- Null until the invitation is accepted.
    password_hash TEXT,
    totp_sealed BLOB,
    -- The last 30-second step used, so that a code works once.
    totp_step INTEGER NOT NULL,
    -- Sign-ins made under an earlier generation have ended.
    generation INTEGER NOT NULL
) STRICT;
CREATE INDEX users_by_merchant ON users (merchant_id);

-- Sessions, one-time links and other short-lived state, under the hash of the token that their holder has.
CREATE TABLE tokens (
    hash BLOB PRIMARY KEY,
    -- Encrypted JSON.
    data BLOB NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

CREATE TABLE quotas (
    name TEXT PRIMARY KEY,
    -- A JSON array of the times of recent uses.
    uses TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    -- Empty for a transaction recorded before its first event.
    name TEXT NOT NULL,
    transaction_id TEXT NOT NULL,
    amount_cents INTEGER,
    fan_out INTEGER NOT NULL,
    key_high INTEGER,
    key_low INTEGER,
    payload BLOB NOT NULL
) STRICT;

-- The key is 128 bits of SHA-256 over the merchant and the Idempotency-Key.
CREATE TABLE idempotency_keys (
    key_high INTEGER NOT NULL,
    key_low INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    PRIMARY KEY (key_high, key_low)
) STRICT, WITHOUT ROWID;

-- The id is the event's id plus 0 to 31.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,
    webhook_id INTEGER NOT NULL,
    target_id INTEGER NOT NULL,
    state INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    counted INTEGER NOT NULL,
    last_outcome INTEGER,
    last_attempt_at INTEGER,
    due_at INTEGER,
    lease INTEGER NOT NULL
) STRICT;
CREATE INDEX queue ON deliveries (target_id, due_at) WHERE due_at IS NOT NULL;

CREATE TABLE attempts (
    delivery_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    duration INTEGER NOT NULL,
    outcome INTEGER NOT NULL,
    counted INTEGER NOT NULL,
    -- Who sent a manual attempt.
    actor TEXT,
    sender_version TEXT NOT NULL,
    signatures BLOB NOT NULL,
    -- The names of the credential headers sent, one a line.
    private_headers TEXT,
    response_headers BLOB NOT NULL,
    response_excerpt BLOB NOT NULL,
    PRIMARY KEY (delivery_id, number)
) STRICT, WITHOUT ROWID;

-- What each commit changed, until the index has taken it in.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    changes BLOB NOT NULL
) STRICT;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    -- 0 for what concerns no merchant.
    merchant_id INTEGER NOT NULL,
    actor TEXT NOT NULL,
    role TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_merchant ON audit (merchant_id);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

-- The latest incident of each kind that was reported for a webhook.
CREATE TABLE incidents (
    webhook_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    merchant_id INTEGER NOT NULL,
    began_at INTEGER NOT NULL,
    is_open INTEGER NOT NULL,
    PRIMARY KEY (webhook_id, kind)
) STRICT;
CREATE INDEX open_incidents ON incidents (merchant_id) WHERE is_open = 1;

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    due_at INTEGER NOT NULL,
    recipient TEXT NOT NULL,
    subject TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE recoveries (
    id INTEGER PRIMARY KEY,
    merchant_id INTEGER NOT NULL,
    webhook_id INTEGER NOT NULL,
    target_id INTEGER NOT NULL,
    actor TEXT NOT NULL,
    status TEXT NOT NULL,
    -- The event keys still to go through.
    next_key INTEGER NOT NULL,
    end_key INTEGER NOT NULL,
    per_second INTEGER NOT NULL,
    total INTEGER NOT NULL,
    amount_cents INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    -- The node that runs it keeps pushing this forward.
    leased_until INTEGER NOT NULL
) STRICT;
CREATE INDEX recoveries_by_merchant ON recoveries (merchant_id);
CREATE UNIQUE INDEX one_recovery_at_a_time ON recoveries (webhook_id) WHERE status = 'running';

CREATE TABLE recovery_requests (
    merchant_id INTEGER PRIMARY KEY,
    actor TEXT NOT NULL,
    note TEXT NOT NULL,
    asked_at INTEGER NOT NULL
) STRICT;

-- SQLite alone: rows on their way into idempotency_keys, packed with postcard.
CREATE TABLE key_log (
    id INTEGER PRIMARY KEY,
    entry BLOB NOT NULL
) STRICT;
