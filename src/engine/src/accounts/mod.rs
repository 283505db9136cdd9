//! Merchants, their people and keys, signing in, and the audit log.

pub mod access;
pub mod api_keys;
pub mod audit;
pub mod credentials;
pub mod invitations;
pub mod merchants;
pub mod passwords;
pub mod profile;
pub mod sessions;
pub mod sign_in;
pub mod totp;
pub mod users;
