//! The schema that a tool brings with it, apart from any policy.

use bumpalo::Bump;

use super::{Schema, Strictness};
use crate::protocol::{Failure, FailureCode};
use crate::value::document::Document;
use crate::value::{Builder, json};

self_cell::self_cell! {
    pub(crate) struct ToolSchema {
        owner: Bump,
        #[covariant]
        dependent: Schema,
    }
}

impl ToolSchema {
    /// What the kernel cannot read of it is left to the tool, which checks its own arguments.
    pub(crate) fn compile(text: &str) -> Result<Self, Failure> {
        Self::try_new(Bump::new(), |arena| match json::parse(&mut Builder::for_policy(arena), text) {
            Ok(schema) => Ok(Schema::compile(Document::lenient(arena).root(schema), Strictness::Tool)),
            Err(flaw) => Err(Failure::new(
                FailureCode::BadRequest,
                format!("the tool's schema cannot be read: {}", flaw.message()),
            )),
        })
    }

    pub(crate) fn get(&self) -> &Schema<'_> {
        self.borrow_dependent()
    }
}
