//! Jobs that read a whole installation: the upgrade, `verify`, `reindex` and the move to PostgreSQL.

pub mod move_to_postgres;
pub mod rebuild;
pub mod upgrade;
pub mod verify;
