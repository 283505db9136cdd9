//! A transaction is what its events have said, in whatever order they came. `summary` has the rules.

mod evidence;
pub mod party;
mod stage;
mod statement;
mod summary;
#[cfg(test)]
mod tests;

use self::evidence::Evidence;
pub use self::stage::{Family, Stage};
pub use self::statement::{Details, Source, Statement};
pub use self::summary::{Refund, Summary};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction {
    summary: Summary,
    statements: Vec<Statement>,
}

impl Transaction {
    /// `None` when there is no statement.
    pub fn new(mut statements: Vec<Statement>) -> Option<Self> {
        // A `PUT` replaces the one before it.
        let last_record = statements.iter().filter(|one| !one.is_event()).map(|record| record.event).max();
        statements.retain(|statement| statement.is_event() || Some(statement.event) == last_record);
        statements.sort_by(Statement::precedence);
        statements.dedup();

        let mut picked = vec![false; statements.len()];
        let summary = Summary::read(Evidence::new(&statements, &mut picked))?;
        let mut picked = picked.into_iter();
        statements.retain(|_| picked.next() == Some(true));
        Some(Self { summary, statements })
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub fn into_summary(self) -> Summary {
        self.summary
    }

    /// The few that still decide something. With those of later events, they make the transaction anew.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }
}
