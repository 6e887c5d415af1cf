//! `dimgate keys`

use std::io;

use anyhow::{Result, ensure};
use dimgate::store::DEFAULT_LOCATION;
use serde::Serialize;

use super::Exit;
use crate::keys::{Grant, Key, Keys, Scope};
use crate::output::{Output, name_of, note, say};
use crate::store::{self, StoreOption};
use crate::time;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Make a key, and print it this once
    Create(Grant),
    /// Show what each key may do, oldest first
    List {
        /// Only this tenant's
        #[arg(long)]
        tenant: Option<String>,
    },
    /// End a key, from its next request to any server
    Revoke {
        /// The id that `list` shows
        id: String,
    },
}

#[derive(Serialize)]
struct Created<'a> {
    key: &'a str,
    #[serde(flatten)]
    about: &'a Key,
}

impl Action {
    pub(super) fn execute(self, store: &StoreOption, out: &mut Output) -> Result<Exit> {
        let location = store.location.as_deref().unwrap_or(DEFAULT_LOCATION);
        let existing = || store.existing().and_then(|_| Keys::open(location));
        match self {
            Self::Create(grant) => {
                ensure!(
                    grant.roles.is_empty() || grant.scopes.contains(&Scope::Approver),
                    "--role is for answering approvals, and limits no agent; leave it out or add --scope approver"
                );
                let (key, text) = store::open_or_create(location).and_then(|_| Keys::open(location))?.create(grant)?;
                out.either(&Created { key: &text, about: &key }, |out| {
                    note(format_args!("dimgate: created the key {}; it is shown only this once", key.id));
                    out.line(&text)
                })?;
            }
            Self::List { tenant } => {
                let mut keys = existing()?.list()?;
                keys.retain(|key| tenant.as_ref().is_none_or(|tenant| *tenant == key.grant.tenant));
                out.either(&keys, |out| {
                    keys.iter().try_for_each(|key| describe(out, key))?;
                    say!(out, "{} in use", keys.iter().filter(|key| key.revoked_at.is_none()).count())
                })?;
            }
            Self::Revoke { id } => out.either(&existing()?.revoke(&id)?, |out| say!(out, "revoked {id}"))?,
        }
        Ok(Exit::Good)
    }
}

fn describe(out: &mut Output, Key { id, grant, created_at, revoked_at }: &Key) -> io::Result<()> {
    let Grant { tenant, scopes, name, roles, agent } = grant;
    out.line(id)?;
    out.fields([("name", name.as_ref()), ("tenant", Some(tenant)), ("agent", agent.as_ref())])?;
    out.fields([
        ("scopes", Some(scopes.iter().map(name_of).collect::<Vec<_>>().join(", "))),
        ("roles", (!roles.is_empty()).then(|| roles.join(", "))),
        ("created", Some(time::format(*created_at))),
        ("revoked", revoked_at.map(time::format)),
    ])?;
    out.line("")
}
