//! What only the upgrade, `verify` and `reindex` read and write.

pub mod format_1;
pub mod snapshot;
