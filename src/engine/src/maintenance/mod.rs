//! Jobs that read a whole installation: the upgrade, `verify` and `reindex`.

pub mod rebuild;
pub mod upgrade;
pub mod verify;
