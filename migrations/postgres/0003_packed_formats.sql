-- Packed rows say which format they are in. Keep it column for column like sqlite/ledger/0003_packed_formats.sql.

ALTER TABLE journal ADD COLUMN format BIGINT NOT NULL DEFAULT 1;
-- The merchants' ids, with commas between them. If `changes` can't be read, only these are affected.
ALTER TABLE journal ADD COLUMN merchants TEXT NOT NULL DEFAULT '';

-- A node of format 1 that comes back from a freeze names neither column, and so can store nothing.
ALTER TABLE journal ALTER COLUMN format DROP DEFAULT, ALTER COLUMN merchants DROP DEFAULT;
