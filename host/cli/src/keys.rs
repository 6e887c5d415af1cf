//! The server's API keys. The store has only their digests.

use anyhow::{Context, Result, anyhow, ensure};
use dimgate::protocol::{Millis, Row, Table};
use dimgate::store::{self, Change, Store};
use dimgate::{Error, FailureCode};
use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Serialize};
use sha2::digest::Output;
use sha2::{Digest as _, Sha256};
use uuid::Uuid;

use crate::store::MEMORY;

/// No kind of the kernel's records has this name.
const PREFIX: &str = "apikey/";
const ID_CHARS: usize = 12;
const PAGE_ROWS: usize = 500;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    /// Screen, check, decide and settle
    Agent,
    /// List and answer approvals
    Approver,
    /// Read and change the registry and custom policies, and all that `agent` may
    Admin,
}

/// What a key stands for.
#[derive(Deserialize, Serialize, clap::Args)]
pub(crate) struct Grant {
    /// The only tenant that the key can see
    #[arg(long, value_parser = name)]
    pub(crate) tenant: String,
    /// What it may do; may be repeated
    #[arg(long = "scope", value_name = "SCOPE", required = true, num_args = 1.., value_delimiter = ',')]
    pub(crate) scopes: Vec<Scope>,
    /// Who holds it, for the journal; by default its id. For `second_person`, give an approver's user id
    #[arg(long, value_parser = name)]
    pub(crate) name: Option<String>,
    /// A role with which it answers approvals; may be repeated
    #[arg(long = "role", value_name = "ROLE", value_parser = name)]
    pub(crate) roles: Vec<String>,
    /// The only agent that it can act for or see
    #[arg(long, value_parser = name)]
    pub(crate) agent: Option<String>,
}

/// To the kernel, an empty tenant is the one whose policy and switches serve all others.
fn name(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty() && text.len() <= 1024, "expected a name of 1 to 1024 bytes");
    Ok(text.into())
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Key {
    pub(crate) id: String,
    #[serde(flatten)]
    pub(crate) grant: Grant,
    pub(crate) created_at: Millis,
    pub(crate) revoked_at: Option<Millis>,
}

impl Key {
    pub(crate) fn has(&self, scope: Scope) -> bool {
        self.grant.scopes.iter().any(|own| *own == scope || (*own, scope) == (Scope::Admin, Scope::Agent))
    }

    pub(crate) fn holder(&self) -> &str {
        self.grant.name.as_deref().unwrap_or(&self.id)
    }
}

/// The SHA-256 of a secret. A key has 256 random bits, so a slow hash would add nothing, and the time that
/// a comparison of digests takes tells nothing of the secret.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Digest(Output<Sha256>);

impl Digest {
    pub(crate) fn of(secret: &[u8]) -> Self {
        Self(Sha256::digest(secret))
    }

    fn record(&self) -> String {
        format!("{PREFIX}{:x}", self.0)
    }
}

pub(crate) struct Keys(Box<dyn Store>);

impl Keys {
    pub(crate) fn open(location: &str) -> Result<Self> {
        ensure!(
            !matches!(location, MEMORY | ":memory:"),
            "a store in memory can have no keys; name a file or a URL with --store"
        );
        Ok(Self(store::open(location)?))
    }

    /// Gives the key's text too, which cannot be had again.
    pub(crate) fn create(&self, grant: Grant) -> Result<(Key, String)> {
        let random = generate::<[u8; 32]>(&SystemRandom::new()).map_err(|_| anyhow!("the system gives no randomness"));
        let text = format!("dg_{:x}", Output::<Sha256>::from(random?.expose()));
        let digest = Digest::of(text.as_bytes());
        let id = format!("{:.ID_CHARS$x}", digest.0);
        let key = Key { id, grant, created_at: self.0.now(), revoked_at: None };
        self.put(digest.record(), None, &key)?;
        Ok((key, text))
    }

    /// The key with this digest, unless it is revoked. Nothing is cached, so a revocation holds at once.
    pub(crate) fn find(&self, digest: Digest) -> Result<Option<Key>, Error> {
        let key = self.0.get(Table::Records, &[digest.record()])?.first().map(read).transpose()?;
        Ok(key.filter(|key| key.revoked_at.is_none()))
    }

    /// Oldest first.
    pub(crate) fn list(&self) -> Result<Vec<Key>> {
        let mut keys = self.rows("")?.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        keys.sort_by_key(|key| key.created_at);
        Ok(keys)
    }

    pub(crate) fn revoke(&self, id: &str) -> Result<Key> {
        let is_id = id.len() == ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let row = if is_id { self.rows(id)?.pop() } else { None };
        // What was given is not quoted, since it may be the key itself.
        let row = row.context("no key has this id; `dimgate keys list` shows the ids")?;
        let mut key = read(&row)?;
        key.revoked_at.get_or_insert(self.0.now());
        self.put(row.key, Some(row.version), &key)?;
        Ok(key)
    }

    /// Those whose digest starts so.
    fn rows(&self, start: &str) -> Result<Vec<Row>> {
        let (first, end, mut rows) = (format!("{PREFIX}{start}"), format!("{PREFIX}{start}~"), Vec::<Row>::new());
        loop {
            let page = self.0.scan(Table::Records, rows.last().map_or(&first, |row| &row.key), &end, PAGE_ROWS)?;
            if page.is_empty() {
                return Ok(rows);
            }
            rows.extend(page);
        }
    }

    fn put(&self, record: String, version: Option<String>, key: &Key) -> Result<()> {
        let change = Change {
            token: Uuid::new_v4().simple().to_string(),
            expect: vec![(record.clone(), version)],
            put: vec![(record, serde_json::to_string(key)?)],
            ..Change::default()
        };
        let conflict = || Error::new(FailureCode::StoreBusy, "the key was changed meanwhile; try again");
        Ok(self.0.commit(change, &mut |_| Err(conflict()))?)
    }
}

fn read(row: &Row) -> Result<Key, Error> {
    serde_json::from_str(&row.value)
        .map_err(|error| Error::new(FailureCode::StoreUnavailable, format!("the record of a key is damaged: {error}")))
}
