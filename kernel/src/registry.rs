//! The policy that the store keeps for each tenant. A commit checks the record that names it, so a new one
//! holds from the next call in every process.

use std::rc::Rc;

use crate::diff::diff;
use crate::flow::{agents, check_id};
use crate::policy::Compiled;
use crate::protocol::{Direction, FailureCode, Load, PushPolicy, Pushed, Registered, ShowPolicy};
use crate::records::journal::{Chain, Header, Kind, OPERATOR_FLOW};
use crate::records::{Work, Worked, failed, keep_made_policy};
use crate::value::json;

const REGISTRY: &str = "registry";
/// With no registry, nothing is permitted.
const NOTHING: &str = r#"{"agents": []}"#;

/// The digest and the revision of the policy that serves a tenant: its own, or else the one for all.
fn serving(work: &Work, tenant: Option<&str>) -> Worked<Option<(String, u64)>> {
    tenant.iter().filter(|tenant| !tenant.is_empty()).try_for_each(|tenant| check_id("tenant", tenant))?;
    let of = |tenant| work.records.get(&work.space(tenant).key(REGISTRY, &[]));
    of(tenant)?.map_or_else(|| of(None), |own| Ok(Some(own)))
}

/// The policy, and its revision.
pub(crate) fn current(work: &Work, tenant: Option<&str>) -> Worked<(Rc<Compiled>, u64)> {
    let Some((digest, revision)) = serving(work, tenant)? else {
        return Ok((Rc::new(Compiled::load(&Load { source: NOTHING.into(), ..Load::default() }, |_, _| ())?), 0));
    };
    let damaged =
        || failed(FailureCode::StoreUnavailable, format!("the registry's policy {digest} is missing or damaged"));
    work.stored_policy(&digest).map_or_else(damaged, |policy| Ok((policy, revision)))
}

pub(crate) fn show(work: &Work, ShowPolicy { tenant, known, agent }: &ShowPolicy) -> Worked<Registered> {
    let ((compiled, revision), space) = (current(work, tenant.as_deref())?, work.space(tenant.as_deref()));
    let policy = compiled.policy();
    let source = (known.as_ref() != Some(&policy.digest)).then(|| json::write(policy.document));
    let suspended = agent.as_ref().and_then(|agent| agents::suspension(work, &space, agent));
    Ok(Registered { digest: policy.digest.clone(), revision, source, suspended })
}

/// What lies under `new_agent` does not count as widening: a first registration goes through.
pub(crate) fn push(work: &Work, push: &PushPolicy, new_agent: Option<&str>) -> Worked<Pushed> {
    let (tenant, load) = (
        push.tenant.as_deref(),
        Load { source: push.source.clone(), context: push.context.clone(), ..Load::default() },
    );
    let (compiled, (old, revision)) = (Compiled::load(&load, |_, _| ())?, current(work, tenant)?);
    let (policy, own_path) = (compiled.policy(), new_agent.map(|agent| format!("agents.{agent}.")));
    let changes = diff(old.policy(), policy);
    let counts = |path: &str| own_path.as_ref().is_none_or(|own| !path.starts_with(own));
    let widens = changes.iter().any(|change| change.direction == Direction::Wider && counts(&change.path));
    let refused = widens && revision > 0 && !push.allow_widening;
    let applied = !refused && !push.dry_run;
    if applied && (policy.digest != old.policy().digest || revision == 0) {
        let (work, space) = (&Work { policy: Some(policy), ..*work }, work.space(tenant));
        keep_made_policy(work)?;
        agents::register(work, policy);
        work.records.put(&space.key(REGISTRY, &[]), &(&policy.digest, revision + 1));
        let payload = serde_json::json!({ "by": push.by, "revision": revision + 1, "changes": changes });
        Chain::open(work, &space, OPERATOR_FLOW)?.append(Header { kind: Kind::Registry, ..Header::default() }, payload);
    }
    Ok(Pushed { digest: policy.digest.clone(), changes, refused, applied })
}
