//! Blocking connections on which every wait ends.
//!
//! The crate `postgres` wraps the same driver, but it cannot time a query out, and it panics when it is
//! called from async code.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, unconstrained};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use super::tls;
use crate::Error;

const CONNECTIONS: usize = 10;
/// A firewall may drop an older one without a word.
const IDLE: Duration = Duration::from_secs(60);

/// One thread tends the sockets and timers of every store.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("dimgate-postgres").enable_all().build()
});

pub(super) type Parameter<'p> = (&'p (dyn ToSql + Sync), Type);

pub(super) enum Fault {
    /// There was no connection, so nothing was sent.
    Unreachable(String),
    /// The connection ended or fell silent. What was sent may have taken effect.
    Lost(String),
    Refused(String),
    Busy,
    /// Deciding again failed.
    Undecided(Error),
}

pub(super) struct Pool {
    config: Config,
    tls: MakeRustlsConnect,
    connect_timeout: Duration,
    vacancies: Semaphore,
    idle: Mutex<Vec<(Connection, Instant)>>,
}

pub(super) struct Connection {
    client: Client,
    socket: AbortHandle,
    timeout: Duration,
}

impl Pool {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            config: settings.config()?,
            tls: tls::connector(settings)?,
            connect_timeout: settings.connect_timeout()?,
            vacancies: Semaphore::new(CONNECTIONS),
            idle: Mutex::default(),
        })
    }

    /// A connection on which `work` fails is closed, which ends its transaction.
    pub(super) fn with<T>(
        &self,
        busy_timeout: Duration,
        work: impl FnOnce(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let _vacancy = within(self.connect_timeout, self.vacancies.acquire()).map_err(Fault::unsent)?;
        idle().retain(|(connection, since)| !connection.client.is_closed() && since.elapsed() < IDLE);
        let kept = idle().pop();
        let mut connection = kept.map_or_else(|| self.connect().map_err(Fault::unsent), |(kept, _)| Ok(kept))?;
        connection.timeout = busy_timeout.saturating_add(self.connect_timeout);
        work(&connection).inspect(|_| idle().push((connection, Instant::now())))
    }

    fn connect(&self) -> Result<Connection, Fault> {
        within(self.connect_timeout, async {
            let (client, socket) = self.config.connect(self.tls.clone()).await?;
            Ok(Connection { client, socket: tokio::spawn(socket).abort_handle(), timeout: self.connect_timeout })
        })?
    }
}

impl Connection {
    /// The statement is unnamed and takes one round trip, as a pooler needs.
    pub(super) fn query(&self, sql: &str, parameters: &[Parameter]) -> Result<Vec<Row>, Fault> {
        Ok(within(self.timeout, self.client.query_typed(sql, parameters))??)
    }

    pub(super) fn value<T: FromSqlOwned>(&self, sql: &str, parameters: &[Parameter]) -> Result<T, Fault> {
        let rows = self.query(sql, parameters)?;
        Ok(rows.first().ok_or_else(|| Fault::Refused(format!("`{sql}` gave no row")))?.try_get(0)?)
    }

    pub(super) fn execute(&self, sql: &str) -> Result<(), Fault> {
        Ok(within(self.timeout, self.client.batch_execute(sql))??)
    }
}

impl Drop for Connection {
    /// Left alone, the task would wait for ever for a silent server's answer.
    fn drop(&mut self) {
        self.socket.abort();
    }
}

/// `unconstrained`, because a caller's own tokio task would be asked to yield, which it cannot do here.
fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, Fault> {
    let _context = RUNTIME.as_ref().map_err(|error| Fault::Refused(error.to_string()))?.enter();
    pollster::block_on(unconstrained(tokio::time::timeout(timeout, work)))
        .map_err(|_| Fault::Lost("timeout: the server does not answer".into()))
}

impl Fault {
    fn unsent(self) -> Self {
        if let Self::Lost(why) | Self::Refused(why) = self { Self::Unreachable(why) } else { self }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}")).unwrap_or_default();
            return Self::Lost(format!("{error}{cause}"));
        };
        let ends_session = ["08", "57P", "25P03"].iter().any(|class| refusal.code().code().starts_with(class));
        match refusal.code() {
            &SqlState::LOCK_NOT_AVAILABLE => Self::Busy,
            _ if ends_session => Self::Lost(refusal.message().into()),
            _ => Self::Refused(refusal.message().into()),
        }
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Refused(error.to_string())
    }
}
