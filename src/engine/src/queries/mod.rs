//! Reads the history, payments and totals.

pub mod amounts;
pub mod detail;
pub mod history;
pub mod overview;
pub mod payments;
pub mod reconcile;
pub mod search;
