-- Packed rows say which format they are in. Keep it column for column like postgres/0003_packed_formats.sql.

ALTER TABLE journal ADD COLUMN format INTEGER NOT NULL DEFAULT 1;
-- The merchants' ids, with commas between them. If `changes` can't be read, only these are affected.
ALTER TABLE journal ADD COLUMN merchants TEXT NOT NULL DEFAULT '';

ALTER TABLE key_log ADD COLUMN format INTEGER NOT NULL DEFAULT 1;
