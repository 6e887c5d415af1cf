//! Regorus, compiled for its virtual machine, which is loaded once and reused. The contract and the
//! instance are converted beforehand and passed as input, which is quicker than a look-up in `data`.

use std::collections::HashMap;

use anyhow::Result;
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;
use regorus::{Engine, Value};
use serde::Serialize;
use serde_json::json;

use crate::schema::Schema;
use crate::workload::{Request, Workload};

const RULE: &str = "data.finops.allow";
const POLICY: &str = "
package finops

default allow := false

allow if {
    [contract, tool, instance, n] := input
    tool in contract.allowed_policy_types
    instance.environment in contract.allowed_environments
    instance.idle_hours >= contract.min_idle_hours
    n <= contract.max_count
}";

pub fn prepare(workload: &Workload) -> Result<impl FnMut(&Request) -> Result<bool>> {
    let schema = Schema::new(&workload.schema)?;
    let contracts = convert(&workload.agents);
    let instances = convert(&workload.instances);
    let mut engine = Engine::new();
    engine.add_policy("finops.rego".to_owned(), POLICY.to_owned())?;
    let compiled = engine.compile_with_entrypoint(&RULE.into())?;
    let mut vm = RegoVM::new();
    vm.load_program(Compiler::compile_from_policy(&compiled, &[RULE])?);

    let input = move |request: &Request| {
        let args = schema.validate(&request.args)?;
        Some(Value::from(vec![
            contracts.get(request.agent.as_str())?.clone(),
            request.tool.as_str().into(),
            instances.get(args.resource_id)?.clone(),
            args.count.into(),
        ]))
    };
    Ok(move |request: &Request| {
        let Some(input) = input(request) else {
            return Ok(false);
        };
        vm.set_input(input);
        Ok(vm.execute()? == Value::Bool(true))
    })
}

fn convert(records: &HashMap<String, impl Serialize>) -> HashMap<&str, Value> {
    records.iter().map(|(id, record)| (id.as_str(), json!(record).into())).collect()
}
