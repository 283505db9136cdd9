//! An account's keys, people and audit log, and a person's own credentials.

pub mod audit;
pub mod keys;
pub mod profile;
pub mod team;
