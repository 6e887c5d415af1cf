//! The tools' JSON Schema as native code. Cedar cannot express it, and Rego would be slower at it.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use serde_json::Value;

pub struct Schema {
    count: RangeInclusive<i64>,
    max_reason: usize,
}

/// What the rules read of valid arguments.
pub struct Args<'a> {
    pub resource_id: &'a str,
    pub count: i64,
}

impl Schema {
    pub fn new(schema: &Value) -> Result<Self> {
        let bound = |property: &str, keyword: &str| {
            schema["properties"][property][keyword]
                .as_i64()
                .with_context(|| format!("the schema of `{property}` lacks `{keyword}`"))
        };
        Ok(Self {
            count: bound("count", "minimum")?..=bound("count", "maximum")?,
            max_reason: bound("reason", "maxLength")?.try_into()?,
        })
    }

    pub fn validate<'a>(&self, args: &'a Value) -> Option<Args<'a>> {
        let (mut resource_id, mut count) = (None, None);
        for (name, value) in args.as_object()? {
            match name.as_str() {
                "resource_id" => resource_id = value.as_str(),
                "count" => count = value.as_i64().filter(|count| self.count.contains(count)),
                "reason" if value.as_str()?.chars().count() <= self.max_reason => {}
                _ => return None,
            }
        }
        Some(Args { resource_id: resource_id?, count: count? })
    }
}
