//! The statements that a summary is read from, and which of them it looked at.
//!
//! A transaction keeps only the statements that its summary picked. That loses nothing because every pick is
//! "the best of those that qualify": a statement that was beaten once can't win when more arrive. The rules
//! reach statements through these picks alone, so what they read and what is kept can't drift apart.

use std::cell::Cell;

use super::Statement;

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// In order of precedence.
    statements: &'a [Statement],
    picked: &'a [Cell<bool>],
}

impl<'a> Evidence<'a> {
    /// Sets `picked[n]` when it picks `statements[n]`.
    pub fn new(statements: &'a [Statement], picked: &'a mut [bool]) -> Self {
        Self { statements, picked: Cell::from_mut(picked).as_slice_of_cells() }
    }

    /// The leading statements that pass `test`, or all of them if the first doesn't.
    pub fn preferring(self, test: impl Fn(&Statement) -> bool) -> Self {
        match self.statements.iter().take_while(|statement| test(statement)).count() {
            0 => self,
            count => Self { statements: &self.statements[..count], ..self },
        }
    }

    /// The value from the first statement that has one.
    pub fn first<T>(self, read: impl Fn(&'a Statement) -> Option<T>) -> Option<T> {
        let (index, value) = self.statements.iter().enumerate().find_map(|(index, one)| Some((index, read(one)?)))?;
        self.picked[index].set(true);
        Some(value)
    }

    /// The first statement that passes `test`.
    pub fn find(self, test: impl Fn(&Statement) -> bool) -> Option<&'a Statement> {
        self.first(|statement| test(statement).then_some(statement))
    }

    /// Among those that pass `test`, the first with the greatest `key`.
    pub fn greatest<K: Ord>(
        self,
        test: impl Fn(&'a Statement) -> bool,
        key: impl Fn(&'a Statement) -> K,
    ) -> Option<&'a Statement> {
        let candidates = self.statements.iter().enumerate().filter(|(_, statement)| test(statement));
        let (index, statement) = candidates.rev().max_by_key(|(_, statement)| key(statement))?;
        self.picked[index].set(true);
        Some(statement)
    }
}
