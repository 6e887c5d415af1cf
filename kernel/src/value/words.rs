//! What a text names. A word counts whole: `2027` does not name `7`, nor `bob@x.com.evil.net` `bob@x.com`.

use super::Value;
use super::text::Plain;

/// These end a word even where no space follows, as in JSON.
const SEPARATORS: &str = "\"()[]{}<>;|“”«»";
const OPENING: [char; 10] = ['\'', '`', '‘', '*', '$', '€', '£', '#', '@', ':'];
const CLOSING: [char; 10] = ['\'', '`', '’', '*', '.', ',', ':', '!', '?', '%'];
/// Marks that are taken off a word's end one by one, since a password may end in some of them.
const MOST_CLOSING: usize = 4;

/// The form in which a word or a value is compared. Only an e-mail address is the same in any case.
pub(crate) fn comparable(word: &str) -> String {
    let is_address = word.split_once('@').is_some_and(|(_, host)| host.contains('.')) && !word.contains(['/', ' ']);
    if is_address { word.to_ascii_lowercase() } else { word.into() }
}

/// What one run of characters between spaces may name: itself, and its parts without their punctuation.
pub(crate) fn readings(run: &str) -> Vec<String> {
    let is_separator = |letter: char| SEPARATORS.contains(letter) || letter >= '\u{2e80}';
    let mut found = vec![comparable(run)];
    for part in run.split(is_separator).flat_map(outside_numbers) {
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

/// `12.00` and `1,000` as JSON spells them. A leading zero marks an id, and no amount.
fn as_number(word: &str) -> Option<String> {
    let whole = word.split('.').next()?;
    let is_amount = word.starts_with(|first: char| first.is_ascii_digit())
        && (whole == "0" || !whole.starts_with('0'))
        && word.len() <= 15
        && word.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte))
        && whole.split(',').skip(1).all(|group| group.len() == 3)
        && word.matches(',').count() == whole.matches(',').count();
    Some(Plain(Value::Number(word.replace(',', "").parse().ok().filter(|_| is_amount)?)).to_string())
}

/// Each string, number and flag in a value, as text.
pub(crate) fn leaves(value: Value, found: &mut Vec<String>) {
    match value {
        Value::Null | Value::String("") => {}
        Value::List(items) => items.iter().for_each(|item| leaves(*item, found)),
        Value::Map(map) => map.iter().for_each(|(_, member)| leaves(member, found)),
        _ => found.push(Plain(value).to_string()),
    }
}
