//! Holds hashed keys back from their table.
//!
//! In a large tree each random key dirties a page of its own. So a commit only appends its keys to
//! `key_log`, and they wait here, sorted, for a sweep that moves neighbours into the table together.
//! A key is at all times in the buffer or in the table, so readers look in both, in that order.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rusqlite::{Connection, Transaction, TransactionBehavior};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::store::Writes;
use crate::store::backend::bulk::{Action, Bulk};
use crate::store::backend::query::Value;

/// A whole row of the table.
pub type Key = [i64; 3];

/// About 4.5 MB. With 5 million keys stored, the sweep then puts seven in each page that it writes.
pub const CAPACITY: usize = 128 * 1024;
const SMALLEST_SWEEP: usize = 32;
const ROWS_PER_TRIM: i64 = 128;
/// Of `Entry`, which postcard packs by position.
const FORMAT: i64 = 1;
const FIRST: Key = [i64::MIN; 3];

#[derive(Clone, Copy)]
pub struct KeyTable {
    pub name: &'static str,
    pub columns: [&'static str; 3],
    /// Whether no two rows may share the first two columns.
    pub is_unique: bool,
}

pub struct KeyBuffer {
    table: KeyTable,
    capacity: usize,
    keys: RwLock<BTreeSet<Key>>,
    sweep: Mutex<Sweep>,
}

#[derive(Clone, Copy)]
struct Sweep {
    from: Key,
    added_at: Instant,
    /// The newest row of the log.
    logged: i64,
    /// The newest row when this lap began. By the lap's end, all keys up to it are in the table.
    lap_began: i64,
    /// How many keys were logged since then.
    logged_this_lap: usize,
    /// Rows up to this one are no longer needed.
    swept: i64,
    /// Rows up to this one have been deleted.
    trimmed: i64,
}

impl Sweep {
    /// A little at a time, but faster than the log grows.
    fn trim(&mut self, tx: &Connection) -> Result<()> {
        if self.trimmed < self.swept {
            self.trimmed = self.swept.min(self.trimmed + ROWS_PER_TRIM);
            tx.prepare_cached("DELETE FROM key_log WHERE id <= ?")?.execute([self.trimmed])?;
        }
        Ok(())
    }

    fn go_to(&mut self, next: Option<Key>) {
        match next {
            Some(next) => self.from = next,
            None => {
                *self = Self { from: FIRST, swept: self.lap_began, lap_began: self.logged, logged_this_lap: 0, ..*self }
            }
        }
    }
}

/// A row of `key_log`: what one commit swept into the table, deleted and added.
#[derive(Default, Serialize, Deserialize)]
struct Entry {
    /// From where, and up to which key. With none, to the end.
    swept: Option<(Key, Option<Key>)>,
    deleted: Vec<Key>,
    added: Vec<Key>,
}

impl Entry {
    fn read(format: i64, packed: &[u8]) -> Result<Self> {
        if format != FORMAT {
            return Err(Error::Corrupt("a key log of another format"));
        }
        Ok(postcard::from_bytes(packed)?)
    }
}

/// The keys that a row of `key_log` added.
pub fn added_by(format: i64, packed: &[u8]) -> Result<Vec<Key>> {
    Ok(Entry::read(format, packed)?.added)
}

impl KeyBuffer {
    /// Drains are not logged, so a key may come back that is in the table too.
    pub fn load(connection: &Connection, table: KeyTable, capacity: usize) -> Result<Self> {
        let trimmed = connection.query_row("SELECT coalesce(min(id) - 1, 0) FROM key_log", [], |row| row.get(0))?;
        let (logged, lap_began, swept) = (trimmed, trimmed, trimmed);
        let mut sweep =
            Sweep { from: FIRST, logged, added_at: Instant::now(), lap_began, logged_this_lap: 0, swept, trimmed };
        let mut keys = BTreeSet::new();
        let mut log = connection.prepare("SELECT id, format, entry FROM key_log ORDER BY id")?;
        for row in log.query_map([], |row| row.try_into())? {
            let (id, format, packed): (i64, i64, Vec<u8>) = row?;
            let Entry { swept, deleted, added } = Entry::read(format, &packed)?;
            sweep.logged = id;
            if let Some((from, next)) = swept {
                keys.extract_if((Included(from), next.map_or(Unbounded, Excluded)), |_| true).for_each(drop);
                sweep.go_to(next);
            }
            sweep.logged_this_lap += deleted.len() + added.len();
            for key in &deleted {
                keys.remove(key);
            }
            keys.extend(added);
        }
        Ok(Self { table, capacity, keys: RwLock::new(keys), sweep: Mutex::new(sweep) })
    }

    pub fn holds_back(&self, bulk: &Bulk) -> bool {
        bulk.table == self.table.name && matches!(bulk.action, Action::Insert(_))
    }

    pub fn within(&self, ranges: impl Iterator<Item = RangeInclusive<Key>>) -> Vec<Key> {
        let keys = self.keys.read();
        ranges.flat_map(|range| keys.range(range)).copied().collect()
    }

    pub fn is_quiet_for(&self, span: Duration) -> bool {
        self.sweep.lock().added_at.elapsed() >= span
    }

    pub fn is_drained(&self) -> bool {
        let sweep = self.sweep.lock();
        sweep.trimmed == sweep.logged
    }

    /// Ends a transaction that holds the rest of `writes`.
    pub fn commit(&self, tx: Transaction<'_>, writes: &Writes) -> Result<()> {
        let (mut sweep, mut entry) = (*self.sweep.lock(), Entry::default());
        for (bulk, values) in writes.bulks.iter().filter(|(bulk, _)| bulk.table == self.table.name) {
            for row in values.as_chunks().0 {
                let [Value::Int(Some(a)), Value::Int(Some(b)), Value::Int(Some(c))] = *row else {
                    return Err(Error::BadRow("a key that is not three integers".into()));
                };
                if self.holds_back(bulk) { &mut entry.added } else { &mut entry.deleted }.push([a, b, c]);
            }
        }
        if entry.added.is_empty() && (entry.deleted.is_empty() || self.is_drained()) {
            return self.finish(tx, sweep, Vec::new(), &entry.deleted);
        }
        let mut gone = entry.deleted.clone();
        sweep.logged += 1;
        if !entry.added.is_empty() {
            self.refuse_repeats(&tx, &entry.added)?;
            sweep.added_at = Instant::now();
            let excess = (self.keys.read().len() + entry.added.len()).saturating_sub(self.capacity);
            // Deletions and repeats lengthen the log without filling the buffer.
            if gone.is_empty() && (excess > 0 || sweep.logged_this_lap > 3 * self.capacity) {
                let (from, most) = (sweep.from, excess.min(2 * entry.added.len()).max(SMALLEST_SWEEP));
                gone = self.advance(&tx, &mut sweep, most)?;
                entry.swept = Some((from, Some(sweep.from).filter(|next| *next != FIRST)));
            }
        }
        sweep.logged_this_lap += entry.deleted.len() + entry.added.len();
        tx.prepare_cached("INSERT INTO key_log (id, format, entry) VALUES (?, ?, ?)")?.execute((
            sweep.logged,
            FORMAT,
            postcard::to_stdvec(&entry)?,
        ))?;
        self.finish(tx, sweep, entry.added, &gone)
    }

    /// Moves up to `most` keys into the table, however few are held.
    pub fn drain(&self, connection: &mut Connection, most: usize) -> Result<()> {
        let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut sweep = *self.sweep.lock();
        let moved = self.advance(&tx, &mut sweep, most)?;
        self.finish(tx, sweep, Vec::new(), &moved)
    }

    /// Stands in for the table's primary key.
    fn refuse_repeats(&self, tx: &Connection, added: &[Key]) -> Result<()> {
        let KeyTable { name: table, columns: [first, second, _], is_unique: true } = self.table else { return Ok(()) };
        let mut stored = tx.prepare_cached(&format!("SELECT 1 FROM {table} WHERE {first} = ? AND {second} = ?"))?;
        let held = self.keys.read();
        for &[a, b, _] in added {
            if held.range([a, b, i64::MIN]..=[a, b, i64::MAX]).next().is_some() || stored.exists([a, b])? {
                return Err(Error::Stale);
            }
        }
        Ok(())
    }

    /// Writes the next `most` keys to the table, and gives them.
    fn advance(&self, tx: &Connection, sweep: &mut Sweep, most: usize) -> Result<Vec<Key>> {
        let mut moved: Vec<Key> = self.keys.read().range(sweep.from..).take(most + 1).copied().collect();
        sweep.go_to(moved.get(most).copied());
        moved.truncate(most);
        let columns = self.table.columns.join(", ");
        let mut insert =
            tx.prepare_cached(&format!("INSERT OR IGNORE INTO {} ({columns}) VALUES (?, ?, ?)", self.table.name))?;
        for key in &moved {
            insert.execute(*key)?;
        }
        Ok(moved)
    }

    /// New keys appear before the commit and old ones leave after it, so that no reader misses one.
    fn finish(&self, tx: Transaction<'_>, mut sweep: Sweep, mut added: Vec<Key>, gone: &[Key]) -> Result<()> {
        sweep.trim(&tx)?;
        let mut keys = self.keys.write();
        added.retain(|key| keys.insert(*key));
        drop(keys);
        let committed = tx.commit();
        if committed.is_ok() {
            *self.sweep.lock() = sweep;
        }
        let mut keys = self.keys.write();
        for key in if committed.is_ok() { gone } else { &added } {
            keys.remove(key);
        }
        Ok(committed?)
    }
}

#[cfg(test)]
mod tests;
