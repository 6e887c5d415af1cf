//! BLAKE3 digests, in hexadecimal.

use crate::value::{Output, Value, json};

pub(crate) fn of_text(text: &str) -> String {
    hex(blake3::hash(text.as_bytes()).as_bytes())
}

/// The digest of a value's canonical JSON.
pub(crate) fn of_value(value: Value) -> String {
    of_text(&json::write(value))
}

fn hex(bytes: &[u8]) -> String {
    let mut text = vec![0; 2 * bytes.len()];
    let digit = |half: u8| half.wrapping_add(if half < 10 { b'0' } else { b'a' - 10 });
    for (pair, byte) in text.as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
    String::from_utf8(text).unwrap_or_default()
}

/// 128 bits that name a list of texts.
pub(crate) fn short(parts: &[&str]) -> String {
    half(&blake3::hash(&joined(parts)))
}

/// Like [`short`], but nobody without `key` can test a guess at the texts.
pub(crate) fn keyed(key: &str, parts: &[&str]) -> String {
    half(&blake3::keyed_hash(&blake3::derive_key("dimgate secret arguments", key.as_bytes()), &joined(parts)))
}

/// Each part comes with its length, so that no two lists give the same bytes.
fn joined(parts: &[&str]) -> Vec<u8> {
    let mut output = Output::with_room(parts.iter().map(|part| 4 + part.len()).sum());
    for part in parts {
        output.push(&(part.len() as u32).to_le_bytes());
        output.push(part.as_bytes());
    }
    output.into_bytes()
}

fn half(hash: &blake3::Hash) -> String {
    hex(hash.as_bytes().split_at(16).0)
}
