//! `dimgate serve`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use dimgate::store::DEFAULT_LOCATION;
use serde_json::json;

use super::Exit;
use crate::keys::Keys;
use crate::llm::JudgeOptions;
use crate::output::{Output, note, say};
use crate::policy_file::PolicyFile;
use crate::serve::{App, Limits, Listener};
use crate::store::{self, StoreOption};

const BUILT_PLAYGROUND: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../dist/playground");

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The address to listen on. There is no TLS: beyond loopback, put a proxy in front
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// Decide for all tenants by this file; by default the registry in the store decides
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// More collections for that policy's Context Store, in YAML or JSON
    #[arg(long, value_name = "FILE", requires = "policy")]
    context: Option<PathBuf>,
    /// Serve this built playground at /playground/; by default that of the checkout which built the command
    #[arg(long, value_name = "FOLDER")]
    playground: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    judge: JudgeOptions,
    #[command(flatten)]
    store: StoreOption,
}

impl Serve {
    pub(super) fn execute(self, out: &mut Output) -> Result<Exit> {
        let Self { host, port, policy, context, playground, limits, judge, store } = self;
        let is_built = |folder: &PathBuf| folder.join("index.html").is_file();
        if let Some(folder) = playground.as_ref().filter(|folder| !is_built(folder)) {
            bail!("{} has no index.html; name the package's `dist/playground`", folder.display());
        }
        let playground = playground.or(Some(BUILT_PLAYGROUND.into())).filter(is_built);
        let policy = policy.map(|path| PolicyFile { path, context }.load()).transpose()?;
        let location = store.location.as_deref().unwrap_or(DEFAULT_LOCATION);
        let builder = judge.add_to(store::open_or_create(location)?)?;
        let gate = policy.iter().fold(builder, |builder, policy| builder.policy(policy)).open()?;
        let keys = Keys::open(location)?;
        if keys.list()?.iter().all(|key| key.revoked_at.is_some()) {
            note("dimgate: there is no key yet; make one with `dimgate keys create --tenant NAME --scope admin`");
        }
        let proxy_token = std::env::var_os("SHIELD_PROXY_TOKEN").unwrap_or_default();
        let app = App::new(gate, policy, keys, limits, proxy_token.as_encoded_bytes().trim_ascii());

        let listener = Listener::bind(&host, port).with_context(|| format!("cannot listen on {host}, port {port}"))?;
        let url = format!("http://{}", listener.address);
        if !listener.address.ip().is_loopback() {
            note("dimgate: keys reach this address in clear text; put a proxy with TLS in front");
        }
        out.either(&json!({ "url": url }), |out| {
            say!(out, "listening on {url}")?;
            playground.iter().try_for_each(|_| say!(out, "playground: {url}/playground/"))
        })?;
        out.flush()?;
        listener.serve(app, playground);
        Ok(Exit::Good)
    }
}
