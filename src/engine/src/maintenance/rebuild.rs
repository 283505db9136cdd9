//! Makes transactions anew from what their rows hold and what the history still has.
//!
//! An event that is still stored is read again. One that has expired counts as the row remembers it.

use std::collections::BTreeSet;

use infi_domain::money::{Statement, Transaction};
use infi_domain::text;
use infi_domain::webhook::category::PAID;
use infi_domain::wire::event::stored_statement;
use rustc_hash::FxHashMap;

use crate::base::error::Result;
use crate::formats::transaction_row::{Identity, Notice};
use crate::store::maintenance::snapshot::StoredEvent;
use crate::store::{EVENTS_PER_READ, Snapshot};

/// Past this many, a transaction's statements are cut down to those that decide something.
const MOST_STATEMENTS: usize = 1024;

pub struct Rebuild {
    pub identity: Identity,
    /// What the row holds, less what has been read again.
    remembered: Vec<Statement>,
    reread: Vec<Statement>,
    /// Those of its events in the history.
    pub references: BTreeSet<String>,
    /// By the history alone.
    pub notice: Notice,
    pub has_first_event: bool,
    /// Events listed under it that are another transaction's.
    pub foreign_events: Vec<i64>,
    pub unreadable_events: Vec<i64>,
}

impl Rebuild {
    pub fn new(identity: Identity, remembered: Vec<Statement>) -> Self {
        Self {
            identity,
            remembered,
            reread: Vec::new(),
            references: BTreeSet::new(),
            notice: Notice::None,
            has_first_event: false,
            foreign_events: Vec::new(),
            unreadable_events: Vec::new(),
        }
    }

    fn read(&mut self, event: &StoredEvent) {
        if event.merchant_id != self.identity.merchant || event.transaction_id != self.identity.transaction_id {
            return self.foreign_events.push(event.id);
        }
        let Ok(statement) = stored_statement(event.id, &event.name, &event.payload) else {
            return self.unreadable_events.push(event.id);
        };
        self.has_first_event |= event.id == self.identity.key;
        if event.name == PAID {
            self.notice = self.notice.further(if event.is_accepted > 0 { Notice::Accepted } else { Notice::Awaited });
        }
        self.references.extend(statement.references().map(|reference| text::trimmed(reference).to_owned()));
        self.remembered.retain(|remembered| remembered.event != event.id);
        self.reread.push(statement);
        if self.reread.len() > MOST_STATEMENTS
            && let Some(so_far) = Transaction::new(std::mem::take(&mut self.reread))
        {
            self.reread = so_far.statements().to_vec();
        }
    }

    /// `None` when neither the row nor the history says anything. It can be taken once.
    pub fn take_transaction(&mut self) -> Option<Transaction> {
        let remembered = self.remembered.iter().flat_map(Statement::references);
        self.references.extend(remembered.map(|reference| text::trimmed(reference).to_owned()));
        self.reread.append(&mut self.remembered);
        Transaction::new(std::mem::take(&mut self.reread))
    }
}

/// Gives each of `rebuilds`, which are in order of key, its events.
pub async fn read_history(snapshot: &mut Snapshot, rebuilds: &mut [Rebuild]) -> Result<()> {
    let (Some(first), Some(last)) = (rebuilds.first(), rebuilds.last()) else { return Ok(()) };
    let mut owners = FxHashMap::<i64, BTreeSet<usize>>::default();
    for (key, event) in snapshot.later_events(&(first.identity.key..=last.identity.key)).await? {
        owners.entry(event).or_default().extend(rebuilds.binary_search_by_key(&key, |one| one.identity.key));
    }
    for (index, rebuild) in rebuilds.iter().enumerate() {
        for event in rebuild.remembered.iter().map(|statement| statement.event).chain([rebuild.identity.key]) {
            owners.entry(event).or_default().insert(index);
        }
    }
    let mut events: Vec<i64> = owners.keys().copied().collect();
    events.sort_unstable();
    for ids in events.chunks(EVENTS_PER_READ) {
        for event in snapshot.stored_events(ids).await? {
            owners[&event.id].iter().for_each(|index| rebuilds[*index].read(&event));
        }
    }
    Ok(())
}
