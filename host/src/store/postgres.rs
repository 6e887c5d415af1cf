//! A store in PostgreSQL, which many machines can share.

mod pool;
mod settings;
mod tls;

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use tokio_postgres::types::Type;

use self::pool::{Connection, Fault, Parameter, Pool};
use self::settings::Settings;
use super::{Again, Change, Fresh, IfMissing, NO_STORE, Store};
use crate::Error;
use crate::protocol::sql::{FORMAT, POSTGRES, POSTGRES_WRITES};
use crate::protocol::{BUSY_TIMEOUT, FailureCode, Millis, Row, Table};

/// Between tries to reach a server that has gone away.
const PAUSE: Duration = Duration::from_millis(50);

/// Each commit is durable, and the time is the server's. Calls block, and need no async runtime.
pub struct PostgresStore {
    pool: Pool,
    /// The URL without its credentials.
    place: String,
    busy_timeout: Duration,
    opened: Instant,
    /// The server's time at `opened`, as the last commit implies it.
    server_opened: AtomicI64,
}

/// The answer to [`POSTGRES_WRITES`]`.attempt`.
#[derive(Deserialize)]
struct Attempted {
    done: bool,
    fresh: Option<Fresh>,
    locks: Vec<i32>,
    now: Millis,
}

impl PostgresStore {
    /// Connects to a `postgres://` URL, and creates the tables if need be.
    pub fn open(url: &str) -> Result<Self, Error> {
        Self::connect(url, IfMissing::Create)
    }

    pub(super) fn connect(url: &str, if_missing: IfMissing) -> Result<Self, Error> {
        let settings = Settings::parse(url)?;
        let store = Self {
            pool: Pool::new(&settings)?,
            place: settings.place(),
            busy_timeout: Duration::from_millis(BUSY_TIMEOUT),
            opened: Instant::now(),
            server_opened: AtomicI64::new(0),
        };
        store.persistently(|connection, _| {
            if connection.value::<i64>(POSTGRES.exists, &[])? == 0 {
                match if_missing {
                    IfMissing::Create => connection.execute(POSTGRES.create)?,
                    IfMissing::Refuse => return Err(Fault::Refused(NO_STORE.into())),
                }
            }
            match connection.value(POSTGRES.format, &[])? {
                FORMAT => Ok(()),
                format => {
                    Err(Fault::Refused(format!("it has format {format}, and this version of dimgate reads {FORMAT}")))
                }
            }
        })?;
        // An empty commit sets the clock.
        store.commit(Change::default(), &mut |_| Ok(Change::default()))?;
        Ok(store)
    }

    /// How long to wait for another process's locks before `STORE_BUSY`; 10 seconds by default.
    #[must_use]
    pub fn busy_timeout(self, busy_timeout: Duration) -> Self {
        Self { busy_timeout, ..self }
    }

    /// Runs `work` again on a new connection if it loses one, and tells it so.
    fn persistently<T>(&self, mut work: impl FnMut(&Connection, bool) -> Result<T, Fault>) -> Result<T, Error> {
        let mut lost_at: Option<Instant> = None;
        loop {
            let done = self.pool.with(self.busy_timeout, |connection| work(connection, lost_at.is_some()));
            match (done, lost_at) {
                (Ok(done), _) => return Ok(done),
                (Err(Fault::Lost(_)), None) => lost_at = Some(Instant::now()),
                (Err(Fault::Lost(_) | Fault::Unreachable(_)), Some(at)) if at.elapsed() < self.busy_timeout => {
                    std::thread::sleep(PAUSE);
                }
                (Err(fault), _) => return Err(self.error(fault)),
            }
        }
    }

    fn error(&self, fault: Fault) -> Error {
        match fault {
            Fault::Undecided(error) => error,
            Fault::Busy => Error::new(FailureCode::StoreBusy, format!("the store {} stayed locked", self.place)),
            Fault::Unreachable(why) | Fault::Lost(why) | Fault::Refused(why) => {
                Error::new(FailureCode::StoreUnavailable, format!("the store {} cannot be used: {why}", self.place))
            }
        }
    }

    fn rows(&self, sql: &str, table: Table, parameters: &[Parameter]) -> Result<Vec<Row>, Error> {
        let sql = sql.replace("{table}", table.name());
        let row = |row: &tokio_postgres::Row| {
            Ok(Row { key: row.try_get(0)?, version: row.try_get(1)?, value: row.try_get(2)? })
        };
        self.persistently(|connection, _| connection.query(&sql, parameters)?.iter().map(row).collect())
    }

    fn attempt(
        &self,
        connection: &Connection,
        change: &Change,
        attempt: serde_json::Value,
    ) -> Result<Attempted, Fault> {
        let (change, attempt) = (serde_json::to_string(change)?, attempt.to_string());
        let parameters: [Parameter; 2] = [(&change, Type::TEXT), (&attempt, Type::TEXT)];
        let answer: Attempted =
            serde_json::from_str(&connection.value::<String>(POSTGRES_WRITES.attempt, &parameters)?)?;
        self.server_opened.store(answer.now - self.age(), Ordering::Relaxed);
        Ok(answer)
    }

    fn age(&self) -> Millis {
        self.opened.elapsed().as_millis() as Millis
    }
}

impl Store for PostgresStore {
    fn get(&self, table: Table, keys: &[String]) -> Result<Vec<Row>, Error> {
        self.rows(POSTGRES.get, table, &[(&keys, Type::TEXT_ARRAY)])
    }

    fn scan(&self, table: Table, after: &str, before: &str, limit: usize) -> Result<Vec<Row>, Error> {
        self.rows(POSTGRES.scan, table, &[(&after, Type::TEXT), (&before, Type::TEXT), (&(limit as i64), Type::INT8)])
    }

    fn commit(&self, mut change: Change, again: Again) -> Result<(), Error> {
        self.persistently(|connection, mut resent| {
            let (start, mut locks, mut in_transaction, mut holding) = (Instant::now(), Vec::new(), false, false);
            loop {
                let wait = self.busy_timeout.saturating_sub(start.elapsed()).as_millis().min(i32::MAX as u128) as i32;
                let attempt = json!({ "locks": locks, "holding": holding, "resent": resent, "wait": wait });
                let answer = self.attempt(connection, &change, attempt)?;
                if answer.done {
                    return if in_transaction { connection.execute("COMMIT") } else { Ok(()) };
                }
                (locks, holding) = (answer.locks, in_transaction && answer.fresh.is_some());
                if let Some(fresh) = answer.fresh {
                    (change, resent) = (again(fresh).map_err(Fault::Undecided)?, false);
                }
                if !holding {
                    connection.execute(if in_transaction { POSTGRES_WRITES.restart } else { POSTGRES_WRITES.begin })?;
                    in_transaction = true;
                }
            }
        })
    }

    fn now(&self) -> Millis {
        self.server_opened.load(Ordering::Relaxed) + self.age()
    }
}
