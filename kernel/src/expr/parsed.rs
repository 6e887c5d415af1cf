//! Functions that read a string as its user will. What two readers could take differently does not parse.

use std::path::{Component, Path};

use fluent_uri::Iri;

use super::functions::Applied;
use super::{Cause, Eval};
use crate::value::Value::{self, Bool, List, Number, String as Text};
use crate::value::{Map, links, words};

/// Applies `parse` to the one argument, and fails with what was `wanted` if that gives nothing.
fn parsed<'a>(
    eval: &mut Eval<'_, 'a>,
    args: &[Value<'a>],
    wanted: &'static str,
    parse: fn(&'a bumpalo::Bump, &str) -> Option<Value<'a>>,
) -> Applied<'a> {
    let [Text(text)] = *args else { return Ok(None) };
    eval.budget.spend(text.len() / 4)?;
    parse(eval.arena, text).map(Some).ok_or_else(|| eval.fault(Cause::Unfit(wanted, Text(text))))
}

fn list<'a>(arena: &'a bumpalo::Bump, texts: &[String]) -> Value<'a> {
    List(arena.alloc_slice_fill_iter(texts.iter().map(|text| Text(arena.alloc_str(text)))))
}

/// Without `.` and `..`. Another system, or a shell, would read `\`, `~` and a drive as more than a name.
fn normal_path(text: &str) -> Option<String> {
    let has_drive = text.split('/').next().is_some_and(|first| first.contains(':'));
    if text.is_empty()
        || text.starts_with('~')
        || has_drive
        || text.contains(|letter: char| letter == '\\' || letter.is_control())
    {
        return None;
    }
    let (mut names, is_absolute) = (Vec::new(), text.starts_with('/'));
    for part in Path::new(text).components() {
        match part {
            Component::ParentDir if names.last().is_some_and(|last| *last != "..") => _ = names.pop(),
            Component::ParentDir if !is_absolute => names.push(".."),
            Component::Normal(name) => names.push(name.to_str()?),
            _ => {}
        }
    }
    Some(
        [
            if is_absolute {
                "/"
            } else if names.is_empty() {
                "."
            } else {
                ""
            },
            &names.join("/"),
        ]
        .concat(),
    )
}

const A_PATH: &str = "a POSIX path without `~` or `\\`";

pub(super) fn path<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    parsed(eval, args, A_PATH, |arena, text| Some(Text(arena.alloc_str(&normal_path(text)?))))
}

pub(super) fn within<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let (inner, outer) = args.split_at(1);
    let (Some(Text(inner)), Some(Text(outer))) = (path(eval, inner)?, path(eval, outer)?) else { return Ok(None) };
    // A relative path could be anywhere, so it is neither inside an absolute folder nor outside it.
    if inner.starts_with('/') != outer.starts_with('/') {
        return Err(eval.fault(Cause::Unfit("two absolute paths or two relative ones", Text(inner))));
    }
    let rest = Path::new(inner).strip_prefix(if outer == "." { "" } else { outer });
    Ok(Some(Bool(rest.is_ok_and(|rest| !rest.starts_with("..")))))
}

pub(super) fn url<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    parsed(eval, args, "a URL with a scheme and a plain host, and no user", |arena, text| {
        let url = Iri::parse(text).ok()?.normalize();
        let authority = url.authority().filter(|authority| !authority.has_userinfo())?;
        let host = authority.host().trim_end_matches('.');
        // Browsers read `0x7f.1` and `2130706433` as addresses.
        let is_numeric = host.rsplit('.').next()?.starts_with(|first: char| first.is_ascii_digit());
        let is_name =
            !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        let is_plain =
            host.starts_with('[') || if is_numeric { host.parse::<std::net::Ipv4Addr>().is_ok() } else { is_name };
        let usual = [("http", 80), ("https", 443)].into_iter().find(|(scheme, _)| *scheme == url.scheme().as_str());
        let port = authority
            .port_to_u16()
            .ok()?
            .or(usual.map(|(_, port)| port))
            .map_or(Value::Null, |port| Number(port.into()));
        let texts = [
            ("scheme", url.scheme().as_str()),
            ("host", host),
            ("path", url.path().as_str()),
            ("query", url.query().map_or("", |query| query.as_str())),
        ];
        let texts = texts.into_iter().map(|(name, text)| (name, Text(arena.alloc_str(text))));
        is_plain.then(|| Value::Map(Map::merged(arena, texts.chain([("port", port)]))))
    })
}

pub(super) fn shell<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    parsed(eval, args, "one simple command, with nothing that a shell would expand", |arena, text| {
        let argv = shlex::split(text)
            .filter(|argv| is_inert(text) && argv.first().is_some_and(|first| !first.contains('=')))?;
        Some(Value::Map(Map::merged(arena, [("argv", list(arena, &argv))])))
    })
}

/// Whether a shell would do no more than split the text into words and take off their quotes.
fn is_inert(command: &str) -> bool {
    let (mut letters, mut quote) = (command.chars(), None);
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = letters.next(),
            (_, '$' | '`' | '!') => return false,
            (None, '\'' | '"') => quote = Some(letter),
            (None, _) if ";&|<>()*?[]{}~#".contains(letter) => return false,
            _ => {}
        }
    }
    !command.contains(|letter: char| letter.is_control() && letter != '\t')
}

pub(super) fn links<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    parsed(eval, args, "text", |arena, text| Some(list(arena, &links::links(text))))
}

/// Case, spaces and punctuation hide nothing.
pub(super) fn contains_secret<'a>(eval: &mut Eval<'_, 'a>, args: &'a [Value<'a>]) -> Applied<'a> {
    let [holder, known] = *args else { return Ok(None) };
    let folded = |value, gather: fn(Value, &mut Vec<String>)| {
        let mut texts = Vec::new();
        gather(value, &mut texts);
        texts.iter().map(|text| words::folded(text)).filter(|text| !text.is_empty()).collect::<Vec<_>>()
    };
    let (text, secrets) = (folded(holder, words::keys_and_leaves).concat(), folded(known, words::leaves));
    eval.budget.scan(text.len().saturating_mul(secrets.len() + 4))?;
    eval.budget.spend(secrets.len())?;
    Ok(Some(Bool(secrets.iter().any(|secret| text.contains(secret)))))
}
