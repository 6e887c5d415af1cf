//! SOA-Harness's permission lattice.

messages! {
    /// Resolves what one tool may do in one session.
    #[cfg_attr(feature = "typescript", ts(optional_fields))]
    pub struct ResolvePermission {
        /// The session's.
        pub active_mode: ActiveMode,
        /// The Agent Card's, which the session's cannot exceed.
        pub card_mode: ActiveMode,
        /// From the tool registry.
        pub risk_class: RiskClass,
        /// From the tool registry.
        pub default_control: Control,
        /// The card's override for the tool.
        pub requirement: Option<Control>,
    }

    /// What a tool may do.
    pub struct Permission {
        /// Only `AutoAllow` lets it run with nobody asked.
        pub decision: PermissionOutcome,
        /// The control in effect.
        pub control: Control,
        /// The specification's code.
        pub reason: String,
    }
}

/// Declares enums that keep the specification's spelling, and are ordered as they are listed.
macro_rules! ranks {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[allow(missing_docs, reason = "the specification defines them")]
        pub enum $name { $($variant),* }
    )*};
}

ranks! {
    /// A session's capability, narrowest first.
    ActiveMode { ReadOnly, WorkspaceWrite, DangerFullAccess }
    /// What a tool can do, mildest first.
    RiskClass { ReadOnly, Mutating, Destructive }
    /// What stands before a tool, loosest first.
    Control { AutoAllow, Prompt, Deny }
    /// The kinds of resolution.
    PermissionOutcome { AutoAllow, Prompt, Deny, CapabilityDenied, ConfigPrecedenceViolation }
}
