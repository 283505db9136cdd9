//! Holds hashed keys back from their table.
//!
//! In a large tree each random key dirties a page of its own. So a commit only appends its keys to
//! `key_log`, and they wait here, sorted, for a sweep that moves neighbours into the table together.
//! A key is at all times in the buffer or in the table, so readers look in both, in that order.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rusqlite::{Connection, Transaction, TransactionBehavior};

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

pub struct KeyBuffer {
    inserts: &'static Bulk,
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

impl KeyBuffer {
    /// The log may repeat keys that were since swept, which is harmless, or deleted, which leaves a key
    /// whose event is gone.
    pub fn load(connection: &Connection, inserts: &'static Bulk, capacity: usize) -> Result<Self> {
        let (mut keys, mut logged, mut oldest) = (BTreeSet::new(), 0, None);
        for row in
            connection.prepare("SELECT id, keys FROM key_log ORDER BY id")?.query_map([], |row| row.try_into())?
        {
            let (id, packed): (i64, Vec<u8>) = row?;
            keys.extend(postcard::from_bytes::<Vec<Key>>(&packed)?);
            (logged, oldest) = (id, oldest.or(Some(id)));
        }
        let trimmed = oldest.map_or(0, |id| id - 1);
        let sweep =
            Sweep { from: FIRST, logged, logged_at: Instant::now(), lap_began: logged, swept: trimmed, trimmed };
        Ok(Self { inserts, capacity, keys: RwLock::new(keys), sweep: Mutex::new(sweep) })
    }

    pub fn holds_back(&self, bulk: &Bulk) -> bool {
        std::ptr::eq(bulk, self.inserts)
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
        for (bulk, values) in writes.bulks.iter().filter(|(bulk, _)| bulk.table == self.inserts.table) {
            for row in values.as_chunks().0 {
                let [Value::Int(Some(a)), Value::Int(Some(b)), Value::Int(Some(c))] = *row else {
                    return Err(Error::BadRow("a key that is not three integers".into()));
                };
                if self.holds_back(bulk) { &mut added } else { &mut gone }.push([a, b, c]);
            }
        }
        let mut sweep = *self.sweep.lock();
        if !added.is_empty() {
            self.refuse_repeats(&tx, &added)?;
            (sweep.logged, sweep.logged_at) = (sweep.logged + 1, Instant::now());
            tx.prepare_cached("INSERT INTO key_log VALUES (?, ?)")?
                .execute((sweep.logged, postcard::to_stdvec(&added)?))?;
            let excess = (self.keys.read().len() + added.len()).saturating_sub(self.capacity);
            if excess > 0 && gone.is_empty() {
                gone = self.advance(&tx, &mut sweep, excess.min(2 * added.len()).max(SMALLEST_SWEEP))?;
            }
        }
        self.finish(tx, sweep, added, &gone)
    }

    /// Moves up to `most` keys into the table, however few are held.
    pub fn drain(&self, connection: &mut Connection, most: usize) -> Result<()> {
        let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut sweep = *self.sweep.lock();
        let moved = self.advance(&tx, &mut sweep, most)?;
        self.finish(tx, sweep, Vec::new(), &moved)
    }

    /// Where the first two columns are unique, the table alone can no longer see to it.
    fn refuse_repeats(&self, tx: &Connection, added: &[Key]) -> Result<()> {
        let Bulk { table, columns: &[first, second, _], action: Action::Insert("") } = *self.inserts else {
            return Ok(());
        };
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
        match moved.get(most) {
            Some(next) => sweep.from = *next,
            None => *sweep = Sweep { from: FIRST, lap_began: sweep.logged, swept: sweep.lap_began, ..*sweep },
        }
        moved.truncate(most);
        let mut insert =
            tx.prepare_cached(&format!("INSERT OR REPLACE INTO {} VALUES (?, ?, ?)", self.inserts.table))?;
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
        for seed in 0..2 {
            let (mut random, mut connection) = (StdRng::seed_from_u64(seed), Connection::open_in_memory().unwrap());
            let schema = "PRAGMA foreign_keys = ON; CREATE TABLE key_log (id INTEGER PRIMARY KEY, keys);
                CREATE TABLE keys (high, low, id, PRIMARY KEY (high, low)) WITHOUT ROWID;
                CREATE TABLE doomed (id REFERENCES key_log DEFERRABLE INITIALLY DEFERRED)";
            connection.execute_batch(schema).unwrap();
            let mut buffer = KeyBuffer::load(&connection, &INSERTS, 100).unwrap();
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
                    0 => buffer = KeyBuffer::load(&connection, &INSERTS, 100).unwrap(),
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
                let after_a_crash = KeyBuffer::load(&connection, &INSERTS, 100).unwrap();
                for held in [&buffer, &after_a_crash] {
                    let found = &stored(&connection) | &*held.keys.read();
                    assert_eq!(&found - &deleted, live, "seed {seed}, commit {id}");
                }
                assert!(after_a_crash.keys.read().len() < 1200, "the log is trimmed");
            }
            while !buffer.is_drained() {
                buffer.drain(&mut connection, 50).unwrap();
            }
            assert_eq!(&stored(&connection) - &deleted, live);
        }
    }
}
