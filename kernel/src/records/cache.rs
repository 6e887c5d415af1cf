//! The records that a gate has seen lately. A stale one costs a conflict and never a wrong answer,
//! because the commit checks every record that was relied on.

use std::collections::HashMap;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::protocol::Row;

/// The bytes in each of the two generations.
const GENERATION_BYTES: usize = 2 << 20;
const BYTES_PER_RECORD: usize = 96;

#[derive(Clone)]
pub(super) struct Cached {
    pub(super) version: Rc<str>,
    pub(super) value: Rc<str>,
}

/// What a batch writes: a value, or a deletion.
pub(super) type Writes = Vec<(String, Option<Rc<str>>)>;

#[derive(Default)]
pub(crate) struct Cache {
    /// `None` hides a record of the old generation that has been deleted since.
    young: HashMap<String, Option<Cached>, FixedState>,
    old: HashMap<String, Option<Cached>, FixedState>,
    young_bytes: usize,
    /// The last batch's token and writes. They count once another batch shows that it did not conflict.
    unconfirmed: Option<(Rc<str>, Writes)>,
}

impl Cache {
    /// Nothing is dropped between the tries of one batch, so that each try knows more than the last.
    pub(crate) fn begin(&mut self, fresh: Option<Vec<(String, Option<Row>)>>) {
        let unconfirmed = self.unconfirmed.take();
        if let Some(fresh) = fresh {
            let cached = |row: Row| Cached { version: row.version.into(), value: row.value.into() };
            return fresh.into_iter().for_each(|(key, row)| self.insert(key, row.map(cached)));
        }
        if let Some((version, writes)) = unconfirmed {
            for (key, value) in writes {
                self.insert(key, value.map(|value| Cached { version: version.clone(), value }));
            }
        }
        if self.young_bytes > GENERATION_BYTES {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
    }

    pub(crate) fn end(&mut self, token: &str, writes: Writes) {
        self.unconfirmed = Some((token.into(), writes));
    }

    pub(super) fn get(&self, key: &str) -> Option<&Cached> {
        self.young.get(key).or_else(|| self.old.get(key))?.as_ref()
    }

    fn insert(&mut self, key: String, record: Option<Cached>) {
        let key_bytes = key.len() + BYTES_PER_RECORD;
        let bytes = |record: &Option<Cached>| key_bytes + record.as_ref().map_or(0, |record| record.value.len());
        self.young_bytes += bytes(&record);
        self.young_bytes -= self.young.insert(key, record).as_ref().map_or(0, bytes);
    }
}
