//! SOA-Harness's resolution of a permission, by mode, risk class and control.

use crate::protocol::{
    ActiveMode, Control, Failure, FailureCode, Permission, PermissionOutcome as Outcome, ResolvePermission, RiskClass,
};

pub(crate) fn resolve(asked: &ResolvePermission) -> Result<Permission, Failure> {
    let ResolvePermission { active_mode, card_mode, risk_class, default_control, requirement } = *asked;
    if active_mode > card_mode {
        return Err(Failure::new(FailureCode::BadRequest, "the session's `activeMode` exceeds the card's"));
    }
    if risk_class == RiskClass::Destructive && default_control == Control::AutoAllow {
        return Err(Failure::new(FailureCode::BadRequest, "a Destructive tool cannot default to AutoAllow"));
    }
    let highest_risk = match active_mode {
        ActiveMode::ReadOnly => RiskClass::ReadOnly,
        ActiveMode::WorkspaceWrite => RiskClass::Mutating,
        ActiveMode::DangerFullAccess => RiskClass::Destructive,
    };
    let wanted = requirement.unwrap_or(default_control);
    let (decision, reason) = match wanted {
        _ if risk_class > highest_risk => (Outcome::CapabilityDenied, "risk-class-not-permitted-under-capability"),
        _ if wanted < default_control => (Outcome::ConfigPrecedenceViolation, "toolRequirements-loosens-default"),
        Control::Deny => (Outcome::Deny, "deny-by-control"),
        Control::Prompt => (Outcome::Prompt, "prompt-required-by-control"),
        Control::AutoAllow => (Outcome::AutoAllow, "auto-allow-under-capability"),
    };
    Ok(Permission { decision, control: wanted.max(default_control), reason: reason.into() })
}
