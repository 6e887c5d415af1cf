//! Puts a scenario's task to a real model, for one turn.

use crate::protocol::{
    Again, Code, Consult, Decision, Exchange, FlowRef, Interpret, MODEL_RETRIES, Mode, ModelRequest, PolicyProposal,
    Task,
};
use crate::records::{Work, Worked};
use crate::roa;

pub(super) fn ask(work: &Work, flow: &FlowRef, task: &Task, model: &str) -> Worked<(Exchange, Vec<PolicyProposal>)> {
    let (input, mut mode, mut failures) = (roa::task_message(task), Mode::Tools, 0);
    loop {
        let exchange = |explanation, failure| Exchange { model: model.into(), mode, explanation, failure };
        let (trust_input_labels, bytes) = (task.trust_input_labels, input.len());
        let consult =
            Consult { flow: flow.clone(), mode, trust_input_labels, bytes, memory: 0, tries: 0, max_tries: None };
        let consulted = roa::consult(work, &consult)?;
        let Some(prompt) = consulted.prompt else {
            return Ok((exchange(String::new(), Some(consulted.decision)), Vec::new()));
        };
        let request = ModelRequest {
            system: prompt.system.clone(),
            user: input.clone(),
            tool: prompt.tool,
            schema: None,
            failures,
        };
        let heard = Interpret {
            reply: work.ask_model(vec![request])?.pop().cloned().unwrap_or_default(),
            flow: consult.flow,
            ticket: consulted.ticket,
            mode,
            model: Some(model.into()),
            input: input.clone(),
            system: Some(prompt.system),
            reads: Vec::new(),
        };
        let answer = roa::interpret(work, &heard)?;
        match answer.again {
            Some(Again::WithoutTools) => mode = Mode::Text,
            Some(Again::Later) if failures < MODEL_RETRIES => failures += 1,
            _ => {
                let silent = || Decision::new(Code::NoProposal, "the model proposed nothing".into(), String::new());
                let failure = answer.failure.or_else(|| answer.proposals.is_empty().then(silent));
                return Ok((exchange(answer.explanation, failure), answer.proposals));
            }
        }
    }
}
