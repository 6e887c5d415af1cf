//! A store in a SQLite file, which the processes of one machine can share.

use std::fmt::Display;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, ffi};

use super::{Again, Change, Fresh, IfMissing, NO_STORE, Store, random_id};
use crate::Error;
use crate::protocol::sql::{FORMAT, SQLITE, SQLITE_WRITES};
use crate::protocol::{BUSY_TIMEOUT, FailureCode, Row, Table};

/// SQLite's own waiting backs off to 100 ms, in which a busy neighbour takes the lock again and again.
const POLL: Duration = Duration::from_micros(500);

/// Each commit is synced to disk. The files are private to their owner.
pub struct SqliteStore {
    connection: Mutex<Connection>,
    path: PathBuf,
    busy_timeout: Duration,
}

impl SqliteStore {
    /// Opens the file, and creates it and its folder if need be.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::connect(path.as_ref(), IfMissing::Create)
    }

    pub(super) fn connect(path: &Path, if_missing: IfMissing) -> Result<Self, Error> {
        let path = std::path::absolute(path).map_err(|error| unavailable(path, error))?;
        // An existing file is left unopened, since closing it would drop this process's locks on it.
        let found = match if_missing {
            IfMissing::Create => create_private(&path, "").or_else(ignore_existing),
            IfMissing::Refuse => path.metadata().map(drop),
        };
        found.map_err(|error| unavailable(&path, error))?;
        let connection =
            Connection::open(&path).and_then(|connection| connection.busy_timeout(Duration::ZERO).map(|()| connection));
        let connection = Mutex::new(connection.map_err(|error| unavailable(&path, error))?);
        let store = Self { connection, path, busy_timeout: Duration::from_millis(BUSY_TIMEOUT) };
        let format = store.patiently(|connection| {
            // Asked first, since the settings rewrite the file's header.
            let is_missing = connection.query_row(SQLITE.exists, [], |row| row.get::<_, i64>(0))? == 0;
            if is_missing && if_missing == IfMissing::Refuse {
                return Ok(None);
            }
            connection.execute_batch(SQLITE.connect)?;
            if is_missing {
                connection.execute_batch(SQLITE.create)?;
            }
            connection.query_row(SQLITE.format, [], |row| row.get::<_, i64>(0)).map(Some)
        })?;
        match format {
            Some(FORMAT) => Ok(store),
            Some(format) => Err(unavailable(
                &store.path,
                format!("it has format {format}, and this version of dimgate reads {FORMAT}"),
            )),
            None => Err(unavailable(&store.path, NO_STORE)),
        }
    }

    /// How long to wait for another process's lock before `STORE_BUSY`; 10 seconds by default.
    #[must_use]
    pub fn busy_timeout(self, busy_timeout: Duration) -> Self {
        Self { busy_timeout, ..self }
    }

    /// Runs `work` again while the file is locked.
    fn patiently<T>(&self, mut work: impl FnMut(&mut Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        let (mut connection, start) = (self.connection.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        loop {
            match work(&mut connection) {
                Err(error) if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) => {
                    return Err(unavailable(&self.path, error));
                }
                Err(_) if start.elapsed() < self.busy_timeout => std::thread::sleep(POLL),
                Err(_) => {
                    return Err(Error::new(
                        FailureCode::StoreBusy,
                        format!("the store {} stayed locked", self.path.display()),
                    ));
                }
                Ok(done) => return Ok(done),
            }
        }
    }
}

fn unavailable(path: &Path, why: impl Display) -> Error {
    Error::new(FailureCode::StoreUnavailable, format!("the store {} cannot be used: {why}", path.display()))
}

fn ignore_existing(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
}

fn create_private(path: &Path, text: &str) -> io::Result<()> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
    let mut file = file.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
}

fn row(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    Ok(Row { key: row.get(0)?, version: row.get(1)?, value: row.get(2)? })
}

fn get(connection: &Connection, table: Table, key: &str) -> rusqlite::Result<Option<Row>> {
    connection.prepare_cached(&SQLITE.get.replace("{table}", table.name()))?.query_row([key], row).optional()
}

fn stale(transaction: &Transaction, change: &Change) -> rusqlite::Result<Fresh> {
    let (mut version, mut fresh) = (transaction.prepare_cached(SQLITE_WRITES.version)?, Fresh::new());
    for (key, expected) in &change.expect {
        if version.query_row([key], |row| row.get(0)).optional()? != *expected {
            fresh.push((key.clone(), get(transaction, Table::Records, key)?));
        }
    }
    Ok(fresh)
}

fn write(transaction: Transaction, change: &Change) -> rusqlite::Result<()> {
    let run = |sql, values: &[&String]| {
        transaction.prepare_cached(sql)?.execute(rusqlite::params_from_iter(values)).map(drop)
    };
    change.put.iter().try_for_each(|(key, value)| run(SQLITE_WRITES.put, &[key, &change.token, value]))?;
    change.delete.iter().try_for_each(|key| run(SQLITE_WRITES.delete, &[key]))?;
    change.append.iter().try_for_each(|(key, value)| run(SQLITE_WRITES.append, &[key, &change.token, value]))?;
    change.erase.iter().try_for_each(|(key, value)| run(SQLITE_WRITES.erase, &[value, key]))?;
    transaction.commit()
}

fn forget(connection: &mut Connection) -> rusqlite::Result<()> {
    let is_blocked = connection.query_row(SQLITE_WRITES.forget, [], |row| row.get(0))?;
    if is_blocked { Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None)) } else { Ok(()) }
}

impl Store for SqliteStore {
    fn get(&self, table: Table, keys: &[String]) -> Result<Vec<Row>, Error> {
        self.patiently(|connection| keys.iter().filter_map(|key| get(connection, table, key).transpose()).collect())
    }

    fn scan(&self, table: Table, after: &str, before: &str, limit: usize) -> Result<Vec<Row>, Error> {
        let sql = SQLITE.scan.replace("{table}", table.name());
        self.patiently(|connection| {
            connection.prepare_cached(&sql)?.query_map((after, before, limit as i64), row)?.collect()
        })
    }

    fn commit(&self, mut change: Change, again: Again) -> Result<(), Error> {
        self.patiently(|connection| {
            // A change that only checks needs a snapshot and no lock, until deciding again makes it write.
            'begin: loop {
                let locked = change.writes();
                let behavior = if locked { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
                let transaction = connection.transaction_with_behavior(behavior)?;
                while let Some(fresh) = Some(stale(&transaction, &change)?).filter(|fresh| !fresh.is_empty()) {
                    match again(fresh) {
                        Ok(next) => change = next,
                        Err(error) => return Ok(Err(error)),
                    }
                    if change.writes() && !locked {
                        continue 'begin;
                    }
                }
                return write(transaction, &change).map(Ok);
            }
        })??;
        if change.forget {
            // The change is committed, whatever comes of this.
            _ = self.patiently(forget);
        }
        Ok(())
    }

    /// From `PATH.key`. Linking a whole file into place lets one of two racing processes win.
    fn secret_key(&self) -> Result<Option<String>, Error> {
        let path = self.path.with_added_extension("key");
        let create = || {
            let draft = path.with_added_extension(random_id());
            create_private(&draft, &(random_id() + &random_id()))?;
            fs::hard_link(&draft, &path).or_else(ignore_existing).and(fs::remove_file(draft))?;
            // The name has to outlive a power cut too, where a folder can be synced.
            _ = path.parent().map(|folder| File::open(folder)?.sync_all());
            Ok(())
        };
        let created = if path.exists() { Ok(()) } else { create() };
        let key = created.and_then(|()| fs::read_to_string(&path)).map_err(|error| unavailable(&path, error))?;
        match key.trim() {
            "" => Err(unavailable(&path, "the key file is empty")),
            key => Ok(Some(key.into())),
        }
    }
}
