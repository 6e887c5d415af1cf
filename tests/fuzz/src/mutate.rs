//! Mutations that keep JSON well formed, so that they reach what lies behind its reader.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::seeds::{SEPARATOR, WORDS};

/// Half of the time, changes one value in one part of the input.
pub fn as_json(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut rng = Rng::with_seed(seed.into());
    let mut parts: Vec<_> = input.split(|byte| *byte == SEPARATOR).collect();
    let at = rng.bool().then(|| rng.usize(..parts.len()))?;
    let mut root: Value = serde_json::from_slice(parts[at]).ok()?;
    let mut other = serde_json::from_slice(rng.choice(&parts)?).unwrap_or_default();
    let donor = pick(&mut other, &mut rng).take();
    change(pick(&mut root, &mut rng), donor, &mut rng);
    let text = root.to_string();
    parts[at] = text.as_bytes();
    Some(parts.join(&SEPARATOR))
}

fn pick<'v>(value: &'v mut Value, rng: &mut Rng) -> &'v mut Value {
    let size = value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len())).unwrap_or(0);
    if size == 0 || rng.u8(..8) == 0 {
        return value;
    }
    let child = match value {
        Value::Object(members) => members.values_mut().nth(rng.usize(..size)).unwrap(),
        list => &mut list[rng.usize(..size)],
    };
    pick(child, rng)
}

fn change(value: &mut Value, donor: Value, rng: &mut Rng) {
    let word = rng.choice(&*WORDS).unwrap();
    match (rng.u8(..6), &mut *value) {
        (0, _) => *value = donor,
        (1, Value::String(text)) => text.clone_from(word),
        (1..=4, Value::String(text)) => *text = mutated(text, rng),
        (1..=4, Value::Bool(flag)) => *flag = !*flag,
        (1 | 2, Value::Array(items)) => {
            items.insert(rng.usize(..=items.len()), rng.choice(&*items).cloned().unwrap_or(donor))
        }
        (3, Value::Array(items)) => items.retain(|_| rng.bool()),
        (1..=3, Value::Object(members)) => drop(members.insert(word.clone(), donor)),
        (4, Value::Object(members)) => members.retain(|_, _| rng.u8(..4) > 0),
        (1 | 2, Value::Number(_)) => *value = (rng.i64(..) >> rng.u8(..64)).into(),
        _ => *value = edge(rng),
    }
}

fn mutated(text: &str, rng: &mut Rng) -> String {
    let bytes = as_json(text.as_bytes(), rng.u32(..)).unwrap_or_else(|| {
        let (mut bytes, room) = (text.as_bytes().to_vec(), text.len() + 32);
        bytes.resize(room, 0);
        let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), room);
        bytes[..size].to_vec()
    });
    String::from_utf8_lossy(&bytes).into()
}

fn edge(rng: &mut Rng) -> Value {
    let edges = json!([
        null,
        true,
        "",
        "é\u{0}\n😀",
        "x".repeat(1025),
        [],
        {},
        0,
        1,
        -1,
        0.1,
        1e-13,
        5e-324,
        1e28,
        1e308,
        u32::MAX,
        (1_u64 << 53) - 1,
        1_u64 << 53,
        i64::MAX,
        i64::MIN,
        u64::MAX,
    ]);
    rng.choice(edges.as_array().unwrap()).unwrap().clone()
}
