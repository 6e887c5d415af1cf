//! Seeds and a dictionary, drawn from the project's scenarios, tests and sources.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

/// Stands between the parts of an input. UTF-8 never has it.
pub const SEPARATOR: u8 = 0xff;

/// The short texts that the kernel's source quotes: keywords, functions, formats and codes.
pub static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let words = files("kernel/src", "rs").into_iter().flat_map(|source| literals(&source));
    words
        .filter(|word| (1..=24).contains(&word.len()) && !word.contains(' '))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
});

pub fn split(input: &[u8]) -> impl Iterator<Item = String> {
    input.split(|byte| *byte == SEPARATOR).map(|part| String::from_utf8_lossy(part).into())
}

/// The first parts of an input. Those that it lacks are empty.
pub fn parts<const N: usize>(input: &[u8]) -> [String; N] {
    let mut parts = split(input);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

pub fn join(parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(&SEPARATOR)
}

/// The text of each file with this extension under a folder of the repository.
pub fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder);
    let paths: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let texts = paths.iter().flat_map(|path| match path.extension() {
        _ if path.is_dir() => files(path, extension),
        Some(own) if own == extension => vec![fs::read_to_string(path).unwrap()],
        _ => Vec::new(),
    });
    texts.collect()
}

/// Every string in the kernel's tests.
pub fn test_strings() -> BTreeSet<String> {
    files("kernel/tests/kernel", "rs").iter().flat_map(|source| literals(source)).collect()
}

/// Every JSON object that is written out in the kernel's tests.
pub fn test_objects() -> BTreeSet<String> {
    let sources = files("kernel/tests/kernel", "rs");
    let rests = sources.iter().flat_map(|source| source.match_indices('{').map(|(at, _)| &source[at..]));
    let objects = rests.filter_map(|rest| serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok());
    objects.map(|object| object.to_string()).collect()
}

/// The string literals of Rust source, roughly.
fn literals(mut source: &str) -> Vec<String> {
    let mut found = Vec::new();
    while let Some((before, inside)) = source.split_once('"') {
        source = inside;
        let raw_end = [("r#", "\"#"), ("r", "\"")].into_iter().find(|(start, _)| before.ends_with(start));
        if let Some((text, rest)) = raw_end.and_then(|(_, end)| inside.split_once(end)) {
            found.push(text.into());
            source = rest;
        } else if !before.ends_with('\'') {
            let end = inside.match_indices('"').map(|(at, _)| at).find(|at| !inside[..*at].ends_with('\\'));
            let Some((text, rest)) = end.map(|at| (&inside[..at], &inside[at + 1..])) else { break };
            found.push(serde_json::from_str(&format!("\"{text}\"")).unwrap_or_else(|_| text.into()));
            source = rest;
        }
    }
    found
}

pub fn write(folder: &Path, seeds: Vec<Vec<u8>>) {
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(folder.join(format!("corpus/seed-{number}")), seed).unwrap();
    }
    let escaped = |word: &String| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let lines: String = WORDS.iter().map(|word| format!("\"{}\"\n", escaped(word))).collect();
    fs::write(folder.join("dictionary"), lines).unwrap();
}
