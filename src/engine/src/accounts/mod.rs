//! Merchants, their people and keys, signing in, and the audit log.

pub mod access;
pub mod audit;
pub mod merchants;
pub mod passwords;
pub mod sign_in;
pub mod totp;
pub mod users;
