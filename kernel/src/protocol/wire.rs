//! The encoding of a stateless check, whose crossing would otherwise cost more than its decision.
//!
//! A request is four values: the agent, the tool, the extras (null, or a map of `role`, `user`,
//! `tenant`, `version` and `confidence`) and the arguments. A value starts with a little-endian 32-bit
//! word that holds a [`Tag`] in its low bits and a size above them. Text is UTF-8, padded to a word.

/// The bits of a word that hold the tag.
pub const TAG_BITS: u32 = 4;
/// A host gives up on a request at this many bytes: no proposal within the limit encodes to more.
pub const REQUEST_BYTES: usize = 34 << 20;
/// A host gives up on lists and maps inside one another at this depth.
pub const NESTING: usize = 64;

/// What a word starts.
pub struct Tag;

impl Tag {
    /// `null`.
    pub const NULL: u32 = 0;
    /// The size is 0 or 1.
    pub const BOOL: u32 = 1;
    /// The size is the number.
    pub const INTEGER: u32 = 2;
    /// A 64-bit float follows.
    pub const NUMBER: u32 = 3;
    /// That many bytes of text follow.
    pub const STRING: u32 = 4;
    /// The string at that position in the policy's `names`.
    pub const NAME: u32 = 5;
    /// That many values follow.
    pub const LIST: u32 = 6;
    /// That many keys follow, each with its value.
    pub const MAP: u32 = 7;
    /// JSON text follows.
    pub const JSON: u32 = 8;
    /// The host has no JSON for the value; text follows that says why.
    pub const INVALID: u32 = 9;
    /// The value is past a limit; text follows that says which.
    pub const TOO_LARGE: u32 = 10;
    /// A string that the policy's `unread` says need not be sent.
    pub const UNREAD: u32 = 11;
}
/// A policy or another such file. A host reads no more of one.
pub const FILE_BYTES: usize = 64 << 20;
