use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::store::backend::bulk::row;
use crate::store::backend::sqlite::statements;

const TABLE: KeyTable = KeyTable { name: "keys", columns: ["high", "low", "id"], is_unique: true };
static INSERTS: Bulk = Bulk { table: "keys", columns: &["high", "low", "id"], action: Action::Insert("") };
static DELETES: Bulk = Bulk { action: Action::Delete, ..INSERTS };
/// Its foreign key is checked only by the commit itself.
static DOOMED: Bulk = Bulk { table: "doomed", columns: &["id"], action: Action::Insert("") };

fn stored(connection: &Connection) -> BTreeSet<Key> {
    let mut select = connection.prepare("SELECT * FROM keys").unwrap();
    select.query_map([], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?])).unwrap().flatten().collect()
}

fn logged(connection: &Connection) -> i64 {
    connection.query_row("SELECT count(*) FROM key_log", [], |row| row.get(0)).unwrap()
}

#[test]
fn no_key_is_lost_or_taken_twice_across_failures_and_restarts() {
    for seed in 0..3 {
        let (mut random, mut connection) = (StdRng::seed_from_u64(seed), Connection::open_in_memory().unwrap());
        let schema = "PRAGMA foreign_keys = ON; CREATE TABLE key_log (id INTEGER PRIMARY KEY, format, entry);
                CREATE TABLE keys (high, low, id, PRIMARY KEY (high, low)) WITHOUT ROWID;
                CREATE TABLE doomed (id REFERENCES key_log DEFERRABLE INITIALLY DEFERRED)";
        connection.execute_batch(schema).unwrap();
        let mut buffer = KeyBuffer::load(&connection, TABLE, 100).unwrap();
        let mut live = BTreeSet::<Key>::new();
        for id in 0..400 {
            let highs: BTreeSet<i64> =
                (0..random.random_range(1..12)).map(|_| random.random_range(0..20_000)).collect();
            let mut writes = Writes::default();
            highs.iter().for_each(|high| writes.push(&INSERTS, row![*high, 0, id]));
            let is_doomed = random.random_ratio(1, 10);
            if is_doomed {
                writes.push(&DOOMED, row![-1]);
            }
            let is_taken = live.iter().any(|[high, ..]| highs.contains(high));
            match statements::commit(&mut connection, &writes, &buffer) {
                Ok(()) => {
                    assert!(!is_doomed && !is_taken);
                    live.extend(highs.iter().map(|high| [*high, 0, id]));
                }
                Err(Error::Stale) => assert!(is_taken),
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
                    live.remove(&key);
                }
                _ => {}
            }
            let after_a_crash = KeyBuffer::load(&connection, TABLE, 100).unwrap();
            for held in [&buffer, &after_a_crash] {
                let found = &stored(&connection) | &*held.keys.read();
                assert_eq!(found, live, "seed {seed}, commit {id}");
            }
            let rows = logged(&connection);
            assert!(after_a_crash.keys.read().len() < 250 && rows < 120, "{rows} rows, seed {seed}, commit {id}");
        }
        for high in 20_000..21_000 {
            for bulk in [&INSERTS, &DELETES] {
                let mut writes = Writes::default();
                writes.push(bulk, row![high, 0, 0]);
                statements::commit(&mut connection, &writes, &buffer).unwrap();
            }
        }
        assert!(logged(&connection) < 800, "a buffer that never fills has its log trimmed too");
        while !buffer.is_drained() {
            buffer.drain(&mut connection, 50).unwrap();
        }
        assert_eq!(stored(&connection), live);
    }
}

#[test]
fn a_log_entry_keeps_its_stored_bytes() {
    let entry = Entry { swept: Some(([1, 2, 3], Some([4, 5, 6]))), deleted: vec![[7, 8, 9]], added: vec![[-1, 64, 0]] };
    let stored = [1, 2, 4, 6, 1, 8, 10, 12, 1, 14, 16, 18, 1, 1, 0x80, 1, 0];
    assert_eq!(postcard::to_stdvec(&entry).unwrap(), stored);
    assert_eq!(added_by(1, &stored).unwrap(), entry.added);
    assert!(added_by(2, &stored).is_err());
}
