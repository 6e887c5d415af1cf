//! Where a gate keeps its records and its journal.

mod memory;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::protocol::sql::POSTGRES_SIGNS;
use crate::protocol::{Commit, FailureCode, Millis, Row, Table};

/// The store of a gate that names none.
pub const DEFAULT_LOCATION: &str = crate::protocol::sql::DEFAULT_STORE;

/// Expected records that were otherwise, as they are now.
pub type Fresh = Vec<(String, Option<Row>)>;

/// Makes a change again from the records that differed.
pub type Again<'a> = &'a mut dyn FnMut(Fresh) -> Result<Change, Error>;

/// Two tables of opaque rows.
pub trait Store: Send + Sync {
    /// The rows with these keys that exist, in any order.
    fn get(&self, table: Table, keys: &[String]) -> Result<Vec<Row>, Error>;

    /// Up to `limit` rows whose keys lie strictly between `after` and `before`, in bytewise order.
    fn scan(&self, table: Table, after: &str, before: &str, limit: usize) -> Result<Vec<Row>, Error>;

    /// Applies `change` atomically and durably if every expected record has its version. If not, asks
    /// `again` for another change and tries that, keeping its locks where it can.
    fn commit(&self, change: Change, again: Again) -> Result<(), Error>;

    /// The time by the store's own clock.
    fn now(&self) -> Millis {
        system_time()
    }

    /// A key for secret arguments that is kept outside the store, if the store can find a place for one.
    fn secret_key(&self) -> Result<Option<String>, Error> {
        Ok(None)
    }
}

/// One atomic change.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Change {
    /// The version of every row that it writes. No other change has it.
    pub token: String,
    /// Records with the version that each must have, or none if it must be absent.
    pub expect: Vec<(String, Option<String>)>,
    /// Records to write, all of them expected.
    pub put: Vec<(String, String)>,
    /// Records to delete, all of them expected.
    pub delete: Vec<String>,
    /// New journal entries. One that exists already fails the change.
    pub append: Vec<(String, String)>,
    /// Journal entries to write again. They keep their versions.
    pub erase: Vec<(String, String)>,
    /// Whether to drop old copies of erased rows afterwards.
    pub forget: bool,
}

impl Change {
    pub(crate) fn new(
        token: &str,
        Commit { expect, put, delete, append, erase, forget }: Commit,
        lines: Vec<String>,
    ) -> Self {
        let mut lines = lines.into_iter();
        let [put, append, erase] = [put, append, erase].map(|keys| keys.into_iter().zip(lines.by_ref()).collect());
        Self { token: token.into(), expect, put, delete, append, erase, forget }
    }

    /// If not, it only checks.
    pub fn writes(&self) -> bool {
        !(self.put.is_empty() && self.delete.is_empty() && self.append.is_empty() && self.erase.is_empty())
    }
}

/// Opens `memory`, a `postgres://` URL or the path of a SQLite file, and creates what is missing.
pub fn open(location: &str) -> Result<Box<dyn Store>, Error> {
    open_at(location, IfMissing::Create)
}

/// For an operator's work: a file or a database that holds no store is refused, and left as it is.
pub fn open_existing(location: &str) -> Result<Box<dyn Store>, Error> {
    open_at(location, IfMissing::Refuse)
}

#[derive(Clone, Copy, PartialEq)]
enum IfMissing {
    Create,
    Refuse,
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
const NO_STORE: &str = "it holds no tables of dimgate's";

fn open_at(location: &str, if_missing: IfMissing) -> Result<Box<dyn Store>, Error> {
    let unsupported = |what: &str| Err(Error::new(FailureCode::BadRequest, what));
    match location.split_once("://") {
        None if location.is_empty() => unsupported("the store's location is empty"),
        None if POSTGRES_SIGNS.iter().any(|sign| location.contains(sign)) => {
            unsupported("a PostgreSQL database is named by a URL that starts with postgres://")
        }
        None if matches!(location, "memory" | ":memory:") => match if_missing {
            IfMissing::Create => Ok(Box::new(MemoryStore::default())),
            IfMissing::Refuse => unsupported("a store in memory is always new"),
        },
        #[cfg(feature = "sqlite")]
        None => Ok(Box::new(SqliteStore::connect(location.as_ref(), if_missing)?)),
        #[cfg(not(feature = "sqlite"))]
        None => unsupported("a store in a file needs the `sqlite` feature of the crate `dimgate`"),
        #[cfg(feature = "postgres")]
        Some(("postgres" | "postgresql", _)) => Ok(Box::new(PostgresStore::connect(location, if_missing)?)),
        #[cfg(not(feature = "postgres"))]
        Some(("postgres" | "postgresql", _)) => {
            unsupported("PostgreSQL needs the `postgres` feature of the crate `dimgate`")
        }
        Some((scheme, _)) => {
            unsupported(&format!("`{scheme}://` is no kind of store; use a file, `postgres://` or `memory`"))
        }
    }
}

pub(crate) fn system_time() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

pub(crate) fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Table {
    /// What `{table}` stands for in the shared SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Journal => "journal",
        }
    }
}
