//! BLAKE3 digests, in hexadecimal.

use std::io::BufWriter;

use blake3::Hasher;

use crate::value::Value;

pub(crate) fn of_text(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().as_str().into()
}

/// The digest of a value's canonical JSON, which is never held whole.
pub(crate) fn of_value(value: Value) -> String {
    let mut hasher = Hasher::new();
    _ = serde_json::to_writer(BufWriter::new(&mut hasher), &value);
    hasher.finalize().to_hex().as_str().into()
}

/// 128 bits that name a list of texts.
pub(crate) fn short(parts: &[&str]) -> String {
    short_by(Hasher::new(), parts)
}

/// Like [`short`], but nobody without `key` can test a guess at the texts.
pub(crate) fn keyed(key: &str, parts: &[&str]) -> String {
    short_by(Hasher::new_keyed(&blake3::derive_key("dimgate secret arguments", key.as_bytes())), parts)
}

fn short_by(mut hasher: Hasher, parts: &[&str]) -> String {
    for part in parts {
        hasher.update(&(part.len() as u32).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize().to_hex().get(..32).unwrap_or_default().into()
}
