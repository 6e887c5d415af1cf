//! The call that is being decided: its twins, and the claim or the question that it leads to.

use bumpalo::Bump;

use super::approvals::{self, Asked};
use super::call::{Call, Claim, Guard, State, attempt_id};
use super::evidence::Fingerprints;
use super::secrets::Secrets;
use super::verdict::{Cleared, Grounds};
use super::witness::{BUSINESS_KEYS, key_holder};
use super::{breaker, limits};
use crate::bounds::Budget;
use crate::decide::Proposal;
use crate::digest;
use crate::policy::Effect;
use crate::protocol::{Approval, Intent, Stage, Status, Submit};
use crate::records::{Space, Work, Worked};
use crate::value::{Value, json};

pub(super) struct Subject<'s, 'a> {
    pub(super) work: &'s Work<'s>,
    pub(super) arena: &'a Bump,
    pub(super) submit: &'s Submit,
    pub(super) space: &'s Space,
    pub(super) proposal: &'s Proposal<'a>,
    pub(super) id: &'s str,
    /// The model's own arguments, and their digest.
    pub(super) proposed: Value<'a>,
    pub(super) digest: &'s str,
    pub(super) secrets: &'s Secrets<'s>,
    pub(super) texts: &'s json::Memo<'a>,
    pub(super) args: Value<'a>,
    pub(super) guards: Vec<String>,
    /// Other writes of the flow with the same arguments whose outcomes are not known, with their ids.
    pub(super) twins: Vec<(String, Call)>,
}

impl Subject<'_, '_> {
    /// A turn's name may come again after a crash, so it counts only within this gate.
    pub(super) fn wave(&self) -> Option<String> {
        self.submit.turn.as_ref().map(|turn| [self.work.gate_id(), turn].join(" ")).or(self.submit.wave.clone())
    }

    fn keyed_with(&self) -> Option<String> {
        self.secrets.key().map(|key| digest::keyed(key, &[]))
    }

    /// A call is guarded as it was proposed, as it runs, and with its secrets masked. The last finds the
    /// twins whose digests were made with another key.
    pub(super) fn find_twins(&mut self) -> Worked<()> {
        let Some(tool) = self.proposal.tool.ok().filter(|tool| tool.effect != Effect::Read) else { return Ok(()) };
        let filled =
            tool.schema.as_ref().and_then(|own| own.with_defaults(self.arena, &self.args, &mut Budget::default()));
        let args = filled.unwrap_or(self.args);
        let running = Some(args).filter(|args| !args.is_same_map(self.proposed));
        let running = running.map(|args| self.secrets.digest(tool.name, self.texts.raw(args).get()));
        let running = running.filter(|running| running != self.digest);
        let masked =
            self.secrets.key().map(|_| digest::short(&[tool.name, &json::write(self.secrets.scrub(self.arena, args))]));
        for (digest, is_masked) in [(Some(self.digest), false), (running.as_deref(), false), (masked.as_deref(), true)]
        {
            let Some(key) = digest.map(|digest| Guard::key(self.space, &self.submit.flow.dfid, digest)) else {
                continue;
            };
            let guard =
                self.work.records.get::<Guard>(&key)?.filter(|guard| guard.wave.is_none() || guard.wave != self.wave());
            for id in guard.into_iter().flat_map(|guard| guard.calls).filter(|id| id != self.id) {
                let Some(twin) = Call::get(self.work, &id)? else { continue };
                if !is_masked || twin.claim.as_ref().is_some_and(|claim| claim.keyed_with != self.keyed_with()) {
                    self.twins.push((id, twin));
                }
            }
            self.guards.push(key);
        }
        Ok(())
    }

    fn record(&self, earlier: Option<&Call>, state: State, claim: Option<Claim>) -> Call {
        let attempt = earlier.map_or(0, |call| call.attempt) + u32::from(claim.is_some());
        // A retry from a dead letter has the arguments as they ran, and the call keeps its identity.
        let digest = earlier.filter(|call| call.may_retry()).map_or(self.digest, |call| &call.digest).into();
        Call { tool: self.submit.tool.clone(), digest, state, attempt, changed: self.work.now, claim }
    }

    pub(super) fn claim(
        &self,
        earlier: Option<&Call>,
        root: &str,
        cleared: Cleared,
        facts: Fingerprints,
    ) -> Worked<Intent> {
        let (work, tool, business_key) = (self.work, self.proposal.tool.ok(), cleared.business_key.as_deref());
        let taken = if cleared.is_retry { self.take_over(business_key)? } else { None };
        let entered_before = taken.is_some();
        let Claim { key, mut shares, mut holds, .. } = taken.unwrap_or_else(|| {
            let key = match business_key {
                Some(key) => digest::short(&[self.space.tenant.as_deref().unwrap_or_default(), key]),
                None => self.id.split('@').next().unwrap_or_default().into(),
            };
            Claim { key, ..Claim::default() }
        });
        for (limit, per, amount) in cleared.shares {
            shares.push(limits::reserve(work, limits::key(self.space, root, limit, &per), limit.window, amount)?);
        }
        if let Some(key) = business_key.map(|key| self.space.key(BUSINESS_KEYS, &[key])) {
            work.records.put(&key, &self.id);
            holds.retain(|held| *held != key);
            holds.push(key);
        }
        if let Some((tool, breaker)) = tool.and_then(|tool| Some((tool, tool.breaker?))) {
            breaker::note_try(work, self.space, tool.name, breaker)?;
        }
        let claim = Claim {
            flow: self.submit.flow.clone(),
            call_id: self.submit.call_id.clone(),
            policy: work.policy()?.digest.clone(),
            key,
            args: Some(self.texts.raw(self.secrets.scrub(self.arena, self.args)).get().into()),
            secret: self.secrets.names(),
            is_read: tool.is_some_and(|tool| tool.effect == Effect::Read),
            is_undo: self.submit.undoes.is_some(),
            entered_before,
            may_retry: false,
            confirmed: false,
            confidence: self.submit.confidence,
            keyed_with: self.keyed_with(),
            shares,
            holds,
            guards: self.guards.clone(),
            facts,
            expires_at: tool.and_then(|tool| tool.ttl).map(|ttl| self.ttl_start(earlier).saturating_add(ttl)),
        };
        self.start(earlier, claim)
    }

    /// The attempt that a retry repeats, with its id.
    fn repeated(&self, business_key: Option<&str>) -> Worked<Option<(String, Call)>> {
        let holder = business_key.map(|key| key_holder(self.work, self.space, key)).transpose()?.flatten();
        let holder = holder.filter(|(_, call)| call.claim.is_some() && call.status() != Some(Status::NotRun));
        Ok(holder.or_else(|| self.twins.first().cloned()))
    }

    /// Arguments that pruning has erased count as different.
    pub(super) fn differs_from_repeated(&self, business_key: Option<&str>, args: Value) -> Worked<bool> {
        let earlier = self.repeated(business_key)?.and_then(|(_, call)| call.claim?.args);
        Ok(earlier != Some(json::write(self.secrets.scrub(self.arena, args))))
    }

    /// Takes the claim of the call that this one repeats, so that the two count, end and are undone as one.
    fn take_over(&self, business_key: Option<&str>) -> Worked<Option<Claim>> {
        let Some((id, call)) = self.repeated(business_key)? else { return Ok(None) };
        call.claim.iter().try_for_each(|claim| Guard::report(self.work, claim, &id, Status::NotRun))?;
        let (tool, digest, state) = (call.tool, call.digest, State::Moved(self.id.into()));
        Call { tool, digest, state, attempt: call.attempt, changed: self.work.now, claim: None }.put(self.work, &id);
        Ok(call.claim)
    }

    /// The time to live restarts at approval, and a call is claimed as soon as that is seen.
    fn ttl_start(&self, earlier: Option<&Call>) -> i64 {
        self.submit.proposed_at.filter(|_| earlier.and_then(Call::awaited).is_none()).unwrap_or(self.work.now)
    }

    pub(super) fn start(&self, earlier: Option<&Call>, claim: Claim) -> Worked<Intent> {
        Guard::join(self.work, &claim, self.id, self.wave().as_deref())?;
        let (idempotency_key, expires_at) = (claim.key.clone(), claim.expires_at);
        let call = self.record(earlier, State::Running(self.work.gate_id().into()), Some(claim));
        call.put(self.work, self.id);
        let screened = self.work.policy()?.screens_on(Stage::Output).next().map(|_| true);
        Ok(Intent {
            id: attempt_id(self.id, call.attempt),
            idempotency_key,
            attempt: call.attempt,
            screened,
            expires_at,
        })
    }

    pub(super) fn ask(
        &self,
        earlier: Option<&Call>,
        Grounds { digests, reasons }: Grounds,
        facts: Fingerprints,
    ) -> Approval {
        let (work, flow) = (self.work, &self.submit.flow);
        let (usual, args) = (Default::default(), self.secrets.scrub(self.arena, self.args));
        let terms = self.proposal.tool.map_or(&usual, |tool| &tool.approval);
        let approval = Approval {
            id: approvals::new_id(work, self.space, self.id, earlier.and_then(Call::awaited)),
            tenant: self.space.tenant.clone(),
            dfid: flow.dfid.clone(),
            agent: flow.caller.agent.clone(),
            user: self.proposal.extras.user_id(),
            call_id: self.submit.call_id.clone(),
            tool: self.submit.tool.clone(),
            args: json::owned(args),
            secret: self.proposal.tool.iter().flat_map(|tool| &tool.secret).map(|name| (*name).into()).collect(),
            reasons: reasons.iter().map(|reason| self.secrets.scrub_text(reason)).collect(),
            roles: terms.roles.as_ref().map(|roles| roles.iter().map(|role| (*role).into()).collect()),
            second_person: terms.second_person,
            created_at: work.now,
            expires_at: work.now.saturating_add(terms.expires),
            answer: None,
        };
        Asked { approval: approval.clone(), args: Some(json::write(args)), rules: digests, facts, stale: false }
            .post(work);
        self.record(earlier, State::Waiting(approval.id.clone()), None).put(work, self.id);
        approval
    }
}
