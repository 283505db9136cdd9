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

use crate::error::{Error, Result};
use crate::store::Writes;
use crate::store::bulk::{Action, Bulk};
use crate::store::query::Value;

/// A whole row of the table.
pub type Key = [i64; 3];

/// About 4.5 MB. With 5 million keys stored, the sweep then puts seven in each page that it writes.
pub const CAPACITY: usize = 128 * 1024;
const SMALLEST_SWEEP: usize = 32;
const FIRST: Key = [i64::MIN; 3];

#[derive(Clone, Copy)]
pub struct KeyTable {
    pub name: &'static str,
    /// The first two columns, if no two rows may share them.
    pub unique: Option<[&'static str; 2]>,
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
    /// The newest row of the log, and when it was written.
    logged: i64,
    logged_at: Instant,
    /// The newest row when this lap began. By the lap's end, all keys up to it are in the table.
    lap_began: i64,
    /// Rows up to this one are no longer needed.
    swept: i64,
    /// Rows up to this one have been deleted.
    trimmed: i64,
}

impl Sweep {
    fn go_to(&mut self, next: Option<Key>) {
        match next {
            Some(next) => self.from = next,
            None => (self.from, self.swept, self.lap_began) = (FIRST, self.lap_began, self.logged),
        }
    }
}

/// A row of `key_log`: what one commit swept into the table, and then added.
#[derive(Serialize, Deserialize)]
struct Entry {
    /// From where, and up to which key. With none, to the end.
    swept: Option<(Key, Option<Key>)>,
    added: Vec<Key>,
}

impl KeyBuffer {
    /// Drains and deletions are not logged. So a key may come back that is in the table too, which is
    /// harmless, or whose event is gone.
    pub fn load(connection: &Connection, table: KeyTable, capacity: usize) -> Result<Self> {
        let trimmed = connection.query_row("SELECT coalesce(min(id) - 1, 0) FROM key_log", [], |row| row.get(0))?;
        let (logged, lap_began, swept) = (trimmed, trimmed, trimmed);
        let mut sweep = Sweep { from: FIRST, logged, logged_at: Instant::now(), lap_began, swept, trimmed };
        let (mut keys, mut log) = (BTreeSet::new(), connection.prepare("SELECT id, entry FROM key_log ORDER BY id")?);
        for row in log.query_map([], |row| row.try_into())? {
            let (id, packed): (i64, Vec<u8>) = row?;
            let Entry { swept, added } = postcard::from_bytes(&packed)?;
            sweep.logged = id;
            if let Some((from, next)) = swept {
                keys.extract_if((Included(from), next.map_or(Unbounded, Excluded)), |_| true).for_each(drop);
                sweep.go_to(next);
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
        self.sweep.lock().logged_at.elapsed() >= span
    }

    pub fn is_drained(&self) -> bool {
        let sweep = self.sweep.lock();
        sweep.trimmed == sweep.logged
    }

    /// Ends a transaction that holds the rest of `writes`.
    pub fn commit(&self, tx: Transaction<'_>, writes: &Writes) -> Result<()> {
        let (mut added, mut gone) = (Vec::new(), Vec::new());
        for (bulk, values) in writes.bulks.iter().filter(|(bulk, _)| bulk.table == self.table.name) {
            for row in values.as_chunks().0 {
                let [Value::Int(Some(a)), Value::Int(Some(b)), Value::Int(Some(c))] = *row else {
                    return Err(Error::BadRow("a key that is not three integers".into()));
                };
                if self.holds_back(bulk) { &mut added } else { &mut gone }.push([a, b, c]);
            }
        }
        let (mut sweep, mut entry) = (*self.sweep.lock(), Entry { swept: None, added });
        if !entry.added.is_empty() {
            self.refuse_repeats(&tx, &entry.added)?;
            (sweep.logged, sweep.logged_at) = (sweep.logged + 1, Instant::now());
            let excess = (self.keys.read().len() + entry.added.len()).saturating_sub(self.capacity);
            if excess > 0 && gone.is_empty() {
                let (from, most) = (sweep.from, excess.min(2 * entry.added.len()).max(SMALLEST_SWEEP));
                gone = self.advance(&tx, &mut sweep, most)?;
                entry.swept = Some((from, Some(sweep.from).filter(|next| *next != FIRST)));
            }
            tx.prepare_cached("INSERT INTO key_log VALUES (?, ?)")?
                .execute((sweep.logged, postcard::to_stdvec(&entry)?))?;
        }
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
        let KeyTable { name: table, unique: Some([first, second]) } = self.table else { return Ok(()) };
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
        let mut insert = tx.prepare_cached(&format!("INSERT OR REPLACE INTO {} VALUES (?, ?, ?)", self.table.name))?;
        for key in &moved {
            insert.execute(*key)?;
        }
        // A little at a time, but faster than the log grows.
        sweep.trimmed = sweep.swept.min(sweep.trimmed + 4 * most as i64);
        tx.prepare_cached("DELETE FROM key_log WHERE id <= ?")?.execute([sweep.trimmed])?;
        Ok(moved)
    }

    /// New keys appear before the commit and old ones leave after it, so that no reader misses one.
    fn finish(&self, tx: Transaction<'_>, sweep: Sweep, mut added: Vec<Key>, gone: &[Key]) -> Result<()> {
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
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::super::statements;
    use super::*;
    use crate::store::bulk::row;

    const TABLE: KeyTable = KeyTable { name: "keys", unique: Some(["high", "low"]) };
    static INSERTS: Bulk = Bulk { table: "keys", columns: &["high", "low", "id"], action: Action::Insert("") };
    static DELETES: Bulk = Bulk { action: Action::Delete, ..INSERTS };
    /// Its foreign key is checked only by the commit itself.
    static DOOMED: Bulk = Bulk { table: "doomed", columns: &["id"], action: Action::Insert("") };

    fn stored(connection: &Connection) -> BTreeSet<Key> {
        let mut select = connection.prepare("SELECT * FROM keys").unwrap();
        select.query_map([], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?])).unwrap().flatten().collect()
    }

    #[test]
    fn no_key_is_lost_or_taken_twice_across_failures_and_restarts() {
        for seed in 0..3 {
            let (mut random, mut connection) = (StdRng::seed_from_u64(seed), Connection::open_in_memory().unwrap());
            let schema = "PRAGMA foreign_keys = ON; CREATE TABLE key_log (id INTEGER PRIMARY KEY, entry);
                CREATE TABLE keys (high, low, id, PRIMARY KEY (high, low)) WITHOUT ROWID;
                CREATE TABLE doomed (id REFERENCES key_log DEFERRABLE INITIALLY DEFERRED)";
            connection.execute_batch(schema).unwrap();
            let mut buffer = KeyBuffer::load(&connection, TABLE, 100).unwrap();
            let (mut live, mut deleted) = (BTreeSet::<Key>::new(), BTreeSet::new());
            for id in 0..400 {
                let highs: BTreeSet<i64> =
                    (0..random.random_range(1..12)).map(|_| random.random_range(0..20_000)).collect();
                let mut writes = Writes::default();
                highs.iter().for_each(|high| writes.push(&INSERTS, row![*high, 0, id]));
                let is_doomed = random.random_ratio(1, 10);
                if is_doomed {
                    writes.push(&DOOMED, row![-1]);
                }
                let is_taken = |keys: &BTreeSet<Key>| keys.iter().any(|[high, ..]| highs.contains(high));
                match statements::commit(&mut connection, &writes, &buffer) {
                    Ok(()) => {
                        assert!(!is_doomed && !is_taken(&live));
                        live.extend(highs.iter().map(|high| [*high, 0, id]));
                    }
                    Err(Error::Stale) => assert!(is_taken(&live) || is_taken(&deleted)),
                    Err(_) => assert!(is_doomed),
                }
                match random.random_range(0..60) {
                    0 => buffer = KeyBuffer::load(&connection, TABLE, 100).unwrap(),
                    1 => buffer.drain(&mut connection, 50).unwrap(),
                    2..10 if !live.is_empty() => {
                        let key @ [high, low, id] = *live.iter().nth(random.random_range(0..live.len())).unwrap();
                        let mut writes = Writes::default();
                        writes.push(&DELETES, row![high, low, id]);
                        statements::commit(&mut connection, &writes, &buffer).unwrap();
                        assert!(
                            buffer.within([key..=key].into_iter()).is_empty() && !stored(&connection).contains(&key)
                        );
                        deleted.extend(live.take(&key));
                    }
                    _ => {}
                }
                let after_a_crash = KeyBuffer::load(&connection, TABLE, 100).unwrap();
                for held in [&buffer, &after_a_crash] {
                    let found = &stored(&connection) | &*held.keys.read();
                    assert_eq!(&found - &deleted, live, "seed {seed}, commit {id}");
                }
                let rows: i64 = connection.query_row("SELECT count(*) FROM key_log", [], |row| row.get(0)).unwrap();
                assert!(after_a_crash.keys.read().len() < 250 && rows < 120, "{rows} rows, seed {seed}, commit {id}");
            }
            while !buffer.is_drained() {
                buffer.drain(&mut connection, 50).unwrap();
            }
            assert_eq!(&stored(&connection) - &deleted, live);
        }
    }
}
