//! The work, as `run.mjs` writes it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

#[derive(Deserialize)]
pub struct Work {
    pub workload: Workload,
    pub policy: Box<RawValue>,
    pub requests: Vec<Request>,
}

#[derive(Deserialize)]
pub struct Workload {
    pub schema: Value,
    pub agents: HashMap<String, Contract>,
    pub instances: HashMap<String, Instance>,
}

#[derive(Deserialize, Serialize)]
pub struct Contract {
    pub allowed_policy_types: Vec<String>,
    pub allowed_environments: Vec<String>,
    pub min_idle_hours: i64,
    pub max_count: i64,
}

#[derive(Deserialize, Serialize)]
pub struct Instance {
    pub environment: String,
    pub idle_hours: i64,
}

#[derive(Debug, Deserialize)]
pub struct Request {
    pub agent: String,
    pub tool: String,
    pub args: Value,
}
