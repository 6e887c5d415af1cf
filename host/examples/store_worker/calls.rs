//! Sends calls through a gate to a tool whose side effect is a line in a file.

use std::fs::OpenOptions;
use std::io::Write;
use std::time::{Instant, UNIX_EPOCH};

use dimgate::{Call, Error, Gate};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(crate) struct Run {
    /// The lanes run side by side, and the calls of each in turn.
    lanes: Vec<Vec<Planned>>,
    effects: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Planned {
    dfid: String,
    call_id: String,
    tool: String,
    args: Value,
}

impl Run {
    pub(crate) fn through(&self, gate: &Gate) -> Result<Value, Error> {
        std::thread::scope(|scope| {
            let lanes = self.lanes.iter().map(|lane| {
                scope.spawn(|| lane.iter().map(|call| self.call(gate, call)).collect::<Result<Value, Error>>())
            });
            let lanes: Vec<_> = lanes.collect();
            lanes.into_iter().map(|lane| lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }

    fn call(&self, gate: &Gate, Planned { dfid, call_id, tool, args }: &Planned) -> Result<Value, Error> {
        let wall = || UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let (began, start) = (wall(), Instant::now());
        let ran = gate.flow("payer").dfid(dfid).run(&Call::new(call_id, tool, args), |args, intent| {
            let line = json!({ "intent": intent.id, "dfid": dfid, "callId": call_id, "tool": tool, "args": args });
            let mut effects = OpenOptions::new().append(true).create(true).open(&self.effects)?;
            effects.write_all(format!("{line}\n").as_bytes())?;
            Ok(json!(intent.id))
        })?;
        Ok(json!({
            "code": ran.decision.code,
            "reason": ran.decision.reason,
            "result": ran.result.and_then(Result::ok),
            "replayed": ran.replayed,
            "unsettled": ran.unsettled.is_some(),
            "wait": start.elapsed().as_secs_f64() * 1000.0,
            "began": began,
            "ended": wall(),
        }))
    }
}
