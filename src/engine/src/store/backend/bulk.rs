//! Many rows in one commit, described once for both databases.
//!
//! A commit takes no lock beforehand. It states what it assumes (a row's version, a key not yet taken) and
//! fails whole as `Error::Stale` when that is wrong; the caller reads again and retries. On PostgreSQL it is
//! a single statement, so a frozen node never holds a lock.

use super::query::Value;

pub enum Action {
    /// The text is the `ON CONFLICT` clause, if any.
    Insert(&'static str),
    /// Inserts, or replaces the row with the same `id`, which is the first column.
    Overwrite,
    /// The first two columns are `id` and the assumed `version`, which goes up by one.
    Replace,
    /// Every row must exist as given. The first column is `id`.
    Assume,
    Delete,
    /// Every row must exist as given.
    DeleteAssumed,
}

pub struct Bulk {
    pub table: &'static str,
    pub columns: &'static [&'static str],
    pub action: Action,
}

impl Bulk {
    pub fn must_match(&self) -> bool {
        matches!(self.action, Action::Replace | Action::Assume | Action::DeleteAssumed)
    }

    /// What follows an `INSERT` of these rows.
    pub fn on_conflict(&self) -> String {
        match self.action {
            Action::Insert(clause) => clause.to_owned(),
            _ => {
                let set = self.pairs(1..self.columns.len(), "", |index| format!("excluded.{}", self.columns[index]));
                format!("ON CONFLICT (id) DO UPDATE SET {}", set.join(", "))
            }
        }
    }

    /// `column = <value>` for each column in `range`, where `value` names a column's new value.
    pub fn pairs(&self, range: std::ops::Range<usize>, prefix: &str, value: impl Fn(usize) -> String) -> Vec<String> {
        range.map(|index| format!("{prefix}{} = {}", self.columns[index], value(index))).collect()
    }
}

#[derive(Default)]
pub struct Writes {
    /// Each bulk with its values, row after row.
    pub(in crate::store) bulks: Vec<(&'static Bulk, Vec<Value>)>,
    /// Overwrite the space freed, because it held personal data.
    pub(in crate::store) scrub: bool,
    pub(in crate::store) skips_key_buffer: bool,
}

impl Writes {
    /// For a command that may run beside a server. On SQLite, only the server may touch the key buffers.
    pub fn of_a_command() -> Self {
        Self { skips_key_buffer: true, ..Self::default() }
    }

    pub(in crate::store) fn push<const N: usize>(&mut self, bulk: &'static Bulk, row: [Value; N]) {
        debug_assert_eq!(N, bulk.columns.len(), "{}", bulk.table);
        self.values_of(bulk).extend(row);
    }

    pub(in crate::store) fn values_of(&mut self, bulk: &'static Bulk) -> &mut Vec<Value> {
        let index = self.bulks.iter().position(|(known, _)| std::ptr::eq(*known, bulk)).unwrap_or_else(|| {
            self.bulks.push((bulk, Vec::with_capacity(32 * bulk.columns.len())));
            self.bulks.len() - 1
        });
        &mut self.bulks[index].1
    }

    pub fn is_empty(&self) -> bool {
        self.bulks.is_empty()
    }

    /// These integer columns of the rows that it inserts or overwrites in `table`, sorted.
    #[cfg(test)]
    pub fn written<const N: usize>(&self, table: &str, columns: [&str; N]) -> Vec<[i64; N]> {
        let mut rows = Vec::new();
        for (bulk, values) in &self.bulks {
            if bulk.table == table && matches!(bulk.action, Action::Insert(_) | Action::Overwrite) {
                let indexes = columns.map(|name| bulk.columns.iter().position(|column| *column == name).unwrap());
                rows.extend(values.chunks(bulk.columns.len()).map(|row| {
                    indexes.map(|index| match row[index] {
                        Value::Int(Some(number)) => number,
                        ref other => panic!("not an integer: {other:?}"),
                    })
                }));
            }
        }
        rows.sort_unstable();
        rows
    }
}

macro_rules! row {
    ($($value:expr),* $(,)?) => { [$($value.into()),*] };
}
pub(in crate::store) use row;
