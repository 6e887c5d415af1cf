//! Reads what a model proposes. Where that is in doubt, it fails and does not guess.

use bumpalo::Bump;
use serde::de::IgnoredAny;

use crate::bounds;
use crate::protocol::{Mode, ModelReply, PROPOSAL_TOOL};
use crate::value::text::{Plain, Quoted};
use crate::value::{Map, Value, json};

const CUT_OFF: &str = "the reply is cut off";
const THINK: (&str, &str) = ("<think>", "</think>");

/// One proposal, as the model made it.
pub(super) struct Claimed<'a> {
    pub(super) action: &'a str,
    pub(super) resource_id: Option<Value<'a>>,
    pub(super) params: Map<'a>,
    pub(super) reason: &'a str,
    pub(super) confidence: Option<f64>,
}

/// The prose and the proposals. `reads` are the other tools that the model may call.
pub(super) fn read<'a>(
    arena: &'a Bump,
    reply: &ModelReply,
    mode: Mode,
    reads: &[String],
) -> Result<(String, Vec<Claimed<'a>>), String> {
    if reply.cut_off {
        return Err(CUT_OFF.into());
    }
    if reply.text.len() + reply.calls.iter().map(|(_, args)| args.len()).sum::<usize>() > bounds::PROPOSAL_BYTES {
        return Err("the reply is larger than 8 MiB".into());
    }
    let (prose, objects) =
        match split(arena, &reply.text, if reply.calls.is_empty() { &["action", "proposals"] } else { &[] })? {
            (_, None) if mode == Mode::Text => return Err("the reply has no JSON object with an `action`".into()),
            // It had a tool to propose with, so among prose it may only be quoting what it refuses to do.
            (prose, Some(_)) if mode == Mode::Tools && !prose.is_empty() && !is_written_call(&reply.text) => {
                return Err(format!("a proposal stands in the reply's text; call {PROPOSAL_TOOL} to make one"));
            }
            (prose, written) => (prose, written.map(|written| written.get("proposals").unwrap_or(written))),
        };
    let mut objects = objects.as_ref().map(Value::one_or_many).unwrap_or_default().to_vec();
    for (name, args) in &reply.calls {
        if reads.contains(name) {
            serde_json::from_str::<IgnoredAny>(args)
                .map_err(|_| format!("the arguments of {} are not JSON", Quoted(name)))?;
            continue;
        }
        if name != PROPOSAL_TOOL {
            return Err(format!("there is no tool {}; actions are proposed with {PROPOSAL_TOOL}", Quoted(name)));
        }
        objects.push(json::data(arena, args).map_err(|flaw| format!("a proposal is {}", flaw.message()))?);
    }
    if objects.len() > bounds::PROPOSALS {
        return Err(format!("the reply has more than {} proposals", bounds::PROPOSALS));
    }
    Ok((prose, objects.into_iter().map(|object| claimed(arena, object)).collect::<Result<_, _>>()?))
}

/// The one object in a reply that has `key`.
pub(crate) fn object_with<'a>(arena: &'a Bump, reply: &ModelReply, key: &str) -> Result<Value<'a>, String> {
    let found = if reply.cut_off { Err(CUT_OFF.into()) } else { split(arena, &reply.text, &[key]) }?.1;
    found.ok_or_else(|| format!("the reply has no JSON object with `{key}`"))
}

/// Parts a text into prose and the one JSON value that has any of `keys`, and drops what the model only thought.
fn split<'a>(arena: &'a Bump, text: &str, keys: &[&str]) -> Result<(String, Option<Value<'a>>), String> {
    let (mut prose, mut found, mut rest) = (String::new(), None, text);
    // Some templates open the block themselves, so a fault counts only if no `</think>` follows it.
    let mut fault = None;
    while let Some((before, from)) = rest.find(['{', '[', '<']).map(|at| rest.split_at(at)) {
        prose += before;
        rest = if let Some(thought) = from.strip_prefix(THINK.0) {
            thought.split_once(THINK.1).ok_or(CUT_OFF)?.1
        } else if let Some(after) = from.strip_prefix(THINK.1) {
            (prose, found, fault) = (String::new(), None, None);
            after
        } else if !keys.is_empty() && fault.is_none() && opens_json(from) {
            take_json(arena, from, keys, &mut prose, &mut found).unwrap_or_else(|why| {
                fault = Some(why);
                from
            })
        } else {
            let (mark, after) = from.split_at(1);
            prose += mark;
            after
        };
    }
    prose += rest;
    let prose =
        ["```json", "```", "<tool_call>", "</tool_call>"].iter().fold(prose, |prose, fence| prose.replace(fence, ""));
    fault.map_or(Ok((prose.trim().into(), found)), Err)
}

/// Whether the text starts an object or a list of objects, and is not just prose with a bracket.
fn opens_json(text: &str) -> bool {
    let object = text.strip_prefix('[').map_or(text, str::trim_start);
    object.strip_prefix('{').map(str::trim_start).is_some_and(|inside| inside.is_empty() || inside.starts_with('"'))
}

/// Reads the JSON value at the start of `text`, and gives what follows it.
fn take_json<'t, 'a>(
    arena: &'a Bump,
    text: &'t str,
    keys: &[&str],
    prose: &mut String,
    found: &mut Option<Value<'a>>,
) -> Result<&'t str, String> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => {}
        Some(Err(error)) if !error.is_eof() => return Err(format!("the reply's JSON is not valid: {error}")),
        _ => return Err(CUT_OFF.into()),
    }
    let (written, rest) = text.split_at(values.byte_offset());
    let proposes = |value: &Value| value.one_or_many().iter().any(|one| keys.iter().any(|key| one.get(key).is_some()));
    // Leniently first, since the model may only be quoting its input.
    let value = json::lenient(arena, written)
        .map(unwrapped)
        .map_err(|flaw| format!("in the reply's JSON, {}", flaw.message()))?;
    if !proposes(&value) {
        *prose += written;
        return Ok(rest);
    }
    let value =
        json::data(arena, written).map(unwrapped).map_err(|flaw| format!("in the proposal, {}", flaw.message()))?;
    match found.replace(value) {
        Some(earlier) if json::write(earlier) != json::write(value) => {
            Err("the reply has two JSON objects that differ".into())
        }
        _ => Ok(rest),
    }
}

fn is_written_call(text: &str) -> bool {
    text.contains("<tool_call>") && text.contains(PROPOSAL_TOOL)
}

/// Small models write a tool call out as text.
fn unwrapped(value: Value) -> Value {
    let is_call = value.get("name").and_then(Value::as_str) == Some(PROPOSAL_TOOL);
    value.get("arguments").or(value.get("parameters")).filter(|_| is_call).unwrap_or(value)
}

fn claimed<'a>(arena: &'a Bump, object: Value<'a>) -> Result<Claimed<'a>, String> {
    const KEYS: [&str; 6] = ["action", "resource_id", "params", "reason", "confidence", "explanation"];
    let given = |key| object.get(key).filter(|value| !matches!(value, Value::Null | Value::String("")));
    let action = given("action").and_then(Value::as_str).ok_or("a proposal has no `action`")?;
    // An argument that is dropped could change what the action does.
    if let Some(stray) = object.as_map().unwrap_or_default().keys().find(|key| !KEYS.contains(key)) {
        return Err(format!("a proposal has the unknown key {}; arguments go under `params`", Quoted(stray)));
    }
    // Some providers can only give an open object as a string.
    let params = given("params")
        .map(|params| params.as_str().map_or(Some(params), |text| json::data(arena, text).ok())?.as_map());
    let confidence =
        given("confidence").map(|value| Plain(value).to_string().parse().ok().filter(|n| (0.0..=1.0).contains(n)));
    Ok(Claimed {
        action,
        resource_id: given("resource_id"),
        params: params.unwrap_or(Some(Map::default())).ok_or("the `params` of a proposal must be an object")?,
        reason: given("reason").or(given("explanation")).and_then(Value::as_str).unwrap_or_default(),
        confidence: confidence.map(|read| read.ok_or("the `confidence` must be a number from 0 to 1")).transpose()?,
    })
}
