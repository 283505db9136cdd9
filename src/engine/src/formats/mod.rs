//! How changes and transactions are laid out as rows and bytes.

pub mod journal;
pub mod packed;
#[cfg(test)]
mod tests;
pub mod transaction_row;
