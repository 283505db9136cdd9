//! How statements run on each of the two databases.

pub mod bulk;
pub mod copy;
pub mod lock;
pub mod postgres;
pub mod query;
pub mod sqlite;
