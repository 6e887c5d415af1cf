//! A store in memory, and the reference for the others.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Again, Change, Fresh, Store, random_id};
use crate::Error;
use crate::protocol::{FailureCode, Row, Table};

/// For tests: all of it is lost with the process. Clones share their rows.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Tables>>);

/// A version and a value for each key.
type Rows = BTreeMap<String, (String, String)>;

#[derive(Default)]
struct Tables {
    records: Rows,
    journal: Rows,
    secret_key: Option<String>,
}

impl MemoryStore {
    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tables {
    fn rows(&self, table: Table) -> &Rows {
        if table == Table::Records { &self.records } else { &self.journal }
    }

    fn stale(&self, change: &Change) -> Fresh {
        let differs =
            |(key, version): &&(String, Option<String>)| self.records.get(key).map(|row| &row.0) != version.as_ref();
        change
            .expect
            .iter()
            .filter(differs)
            .map(|(key, _)| (key.clone(), self.records.get_key_value(key).map(row)))
            .collect()
    }
}

fn row((key, (version, value)): (&String, &(String, String))) -> Row {
    Row { key: key.clone(), version: version.clone(), value: value.clone() }
}

impl Store for MemoryStore {
    fn get(&self, table: Table, keys: &[String]) -> Result<Vec<Row>, Error> {
        let tables = self.tables();
        Ok(keys.iter().filter_map(|key| tables.rows(table).get_key_value(key)).map(row).collect())
    }

    fn scan(&self, table: Table, after: &str, before: &str, limit: usize) -> Result<Vec<Row>, Error> {
        let tables = self.tables();
        let rows = tables.rows(table).range::<str, _>((Excluded(after), Unbounded));
        Ok(rows.take_while(|(key, _)| key.as_str() < before).take(limit).map(row).collect())
    }

    fn commit(&self, mut change: Change, again: Again) -> Result<(), Error> {
        let tables = &mut *self.tables();
        while let Some(fresh) = Some(tables.stale(&change)).filter(|fresh| !fresh.is_empty()) {
            change = again(fresh)?;
        }
        if let Some((key, _)) = change.append.iter().find(|(key, _)| tables.journal.contains_key(key)) {
            return Err(Error::new(
                FailureCode::StoreUnavailable,
                format!("the journal already has the entry `{key}`"),
            ));
        }
        let versioned = |(key, value)| (key, (change.token.clone(), value));
        tables.records.extend(change.put.into_iter().map(versioned));
        tables.journal.extend(change.append.into_iter().map(versioned));
        change.delete.iter().for_each(|key| _ = tables.records.remove(key));
        change.erase.into_iter().for_each(|(key, value)| _ = tables.journal.entry(key).and_modify(|row| row.1 = value));
        Ok(())
    }

    fn secret_key(&self) -> Result<Option<String>, Error> {
        Ok(Some(self.tables().secret_key.get_or_insert_with(random_id).clone()))
    }
}
