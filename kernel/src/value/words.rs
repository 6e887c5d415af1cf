//! What a text names. A word counts whole: `2027` does not name `7`, nor `bob@x.com.evil.net` `bob@x.com`.

use super::Value;
use super::text::Plain;

/// These end a word even where no space follows, as in JSON.
const SEPARATORS: &str = "\"()[]{}<>;|“”„«»—…、。，：；！？「」『』（）";
const OPENING: [char; 12] = ['\'', '`', '‘', '*', '$', '€', '£', '¥', '₹', '#', '@', ':'];
const CLOSING: [char; 13] = ['\'', '`', '’', '*', '.', ',', ':', '!', '?', '%', '$', '€', '£'];
/// Marks that are taken off a word's end one by one, since a password may end in some of them.
const MOST_CLOSING: usize = 4;

/// The form in which a word or a value is compared. Only an e-mail address is the same in any case.
pub(crate) fn comparable(word: &str) -> String {
    let is_address = word.split_once('@').is_some_and(|(_, host)| host.contains('.')) && !word.contains(['/', ' ']);
    if is_address { word.to_ascii_lowercase() } else { word.into() }
}

/// What one run of characters between spaces may name: itself, and its parts without their punctuation.
pub(crate) fn readings(run: &str) -> Vec<String> {
    let mut found = vec![comparable(run)];
    let parts = run.split(|letter| SEPARATORS.contains(letter)).flat_map(|part| {
        // A Latin word in a script without spaces, and an address after `cc:`.
        let ends_word = move |letter| letter >= '\u{2e80}';
        let inner = part.contains(ends_word).then(|| part.split(ends_word)).into_iter().flatten();
        let address = part.rsplit_once(':').map(|(_, rest)| rest).filter(|rest| rest.contains('@'));
        [part].into_iter().chain(inner).chain(address)
    });
    for part in parts.flat_map(outside_numbers) {
        for mut word in [part, part.strip_prefix(OPENING).unwrap_or(part), part.trim_start_matches(OPENING)] {
            for _ in 0..=MOST_CLOSING {
                let forms = [Some(comparable(word)), as_number(word)];
                found.extend(forms.into_iter().flatten().filter(|form| !form.is_empty()));
                let Some(shorter) =
                    ["'s", "’s"].iter().find_map(|own| word.strip_suffix(own)).or(word.strip_suffix(CLOSING))
                else {
                    break;
                };
                word = shorter;
            }
        }
    }
    found
}

/// Splits at commas, except in a number such as `1,250.50`.
fn outside_numbers(part: &str) -> impl Iterator<Item = &str> {
    let is_numeric = part
        .trim_matches(|letter: char| !letter.is_ascii_alphanumeric())
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    part.split(move |letter| letter == ',' && !is_numeric)
}

/// `12.00` and `1,000` as JSON spells them. A leading zero marks an id, and `1.000` is a thousand to many.
fn as_number(signed: &str) -> Option<String> {
    let word = signed.strip_prefix('-').unwrap_or(signed);
    let whole = word.split('.').next()?;
    let is_amount = word.starts_with(|first: char| first.is_ascii_digit())
        && (whole == "0" || !whole.starts_with('0'))
        && word.len() <= 15
        && word.len() != whole.len() + ".000".len()
        && word.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte))
        && whole.split(',').skip(1).all(|group| group.len() == 3)
        && word.matches(',').count() == whole.matches(',').count();
    Some(Plain(Value::Number(signed.replace(',', "").parse().ok().filter(|_| is_amount)?)).to_string())
}

/// Each string, number and flag in a value, as text.
pub(crate) fn leaves(value: Value, found: &mut Vec<String>) {
    walk(value, false, found);
}

/// The same with the keys of its maps, which a model writes as freely.
pub(crate) fn keys_and_leaves(value: Value, found: &mut Vec<String>) {
    walk(value, true, found);
}

/// Its letters and digits, in lower case.
pub(crate) fn folded(text: &str) -> String {
    text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

fn walk(value: Value, with_keys: bool, found: &mut Vec<String>) {
    match value {
        Value::Null | Value::String("") => {}
        Value::List(items) => items.iter().for_each(|item| walk(*item, with_keys, found)),
        Value::Map(map) => {
            found.extend(map.keys().filter(|_| with_keys).map(String::from));
            map.iter().for_each(|(_, member)| walk(member, with_keys, found));
        }
        _ => found.push(Plain(value).to_string()),
    }
}
