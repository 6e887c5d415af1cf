// What crosses between a host and the kernel. The Rust host compiles these files as they are, and
// `js/protocol.ts` is generated from them, so they depend on serde alone.

/// Makes each item a message: JSON with camelCase names, and a TypeScript type.
macro_rules! messages {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        $item
    )*};
}

/// Declares a set of commands, each with its answer.
macro_rules! commands {
    ($(#[$doc:meta])* $set:ident -> $answers:ident { $($name:ident -> $answer:ty,)* }) => {
        messages! {
            $(#[$doc])*
            #[allow(missing_docs, clippy::large_enum_variant, reason = "each variant is its documented type")]
            pub enum $set { $($name($name),)* }

            #[doc = concat!("The answer to each [`", stringify!($set), "`], under the same name.")]
            #[allow(missing_docs, clippy::large_enum_variant, reason = "each variant is its documented type")]
            pub enum $answers { $($name($answer),)* }
        }
        $(impl super::Request<$set, $answers> for $name {
            type Answer = $answer;

            fn into_command(self) -> $set {
                $set::$name(self)
            }

            fn answer(answer: $answers) -> Option<$answer> {
                if let $answers::$name(answer) = answer { Some(answer) } else { None }
            }
        })*
    };
}

mod audit;
mod batch;
mod calls;
mod decision;
mod operator;
mod registry;
mod roa;
mod scenario;
mod screen;
mod setup;
mod soa;
pub mod sql;
pub mod wire;

pub use self::{
    audit::*, batch::*, calls::*, decision::*, operator::*, registry::*, roa::*, scenario::*, screen::*, setup::*,
    soa::*,
};

/// A command of the set `Command`, whose answer is one of `Answers`.
pub trait Request<Command, Answers> {
    /// What the kernel answers.
    type Answer;

    /// The command as it crosses.
    fn into_command(self) -> Command;

    /// The answer, if it is this command's.
    fn answer(answer: Answers) -> Option<Self::Answer>;
}

/// JSON that crosses as text, so that the kernel alone decides how it is read.
pub type JsonText = String;
/// JSON that the kernel has read.
pub type Json = serde_json::Value;
/// Milliseconds since 1970.
pub type Millis = i64;
