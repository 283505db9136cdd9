//! Jobs that read a whole installation: the upgrade, `verify` and `reindex`.

pub mod move_to_postgres;
pub mod rebuild;
pub mod upgrade;
pub mod verify;
