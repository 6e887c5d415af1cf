//! The values of `format` that are enforced.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::value::time;

#[derive(Debug)]
pub(super) struct Format {
    pub(super) name: &'static str,
    pub(super) admits: fn(&str) -> bool,
}

const fn format(name: &'static str, admits: fn(&str) -> bool) -> Format {
    Format { name, admits }
}

static FORMATS: [Format; 21] = [
    format("date-time", is_date_time),
    format("date", |text| has_shape(text, "0000-00-00") && text.parse::<jiff::civil::Date>().is_ok()),
    // RFC 3339 wants an offset, but pydantic and zod 3 write `time` for times that have none.
    format("time", |text| ["", "Z"].iter().any(|offset| is_date_time(&format!("2000-01-01T{text}{offset}")))),
    format("duration", |text| text.trim_start_matches('-').starts_with('P') && text.parse::<jiff::Span>().is_ok()),
    format("email", is_email),
    format("hostname", is_hostname),
    format("ipv4", |text| text.parse::<Ipv4Addr>().is_ok()),
    format("ipv6", |text| text.parse::<Ipv6Addr>().is_ok()),
    format("ipvanyaddress", |text| text.parse::<std::net::IpAddr>().is_ok()),
    format("uri", is_uri),
    format("url", is_uri),
    format("iri", is_uri),
    format("uri-reference", is_uri_reference),
    format("uuid", is_uuid),
    format("uuid1", |text| is_uuid_of(text, b'1')),
    format("uuid3", |text| is_uuid_of(text, b'3')),
    format("uuid4", |text| is_uuid_of(text, b'4')),
    format("uuid5", |text| is_uuid_of(text, b'5')),
    format("uuid7", |text| is_uuid_of(text, b'7')),
    format("json-pointer", |text| text.is_empty() || text.starts_with('/')),
    format("jwt", |text| {
        text.split('.').count() == 3 && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    }),
];

/// These say how a value is stored or shown, and admit any.
pub(super) const DESCRIPTIVE: [&str; 16] = [
    "int32",
    "int64",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float",
    "double",
    "byte",
    "binary",
    "password",
    "path",
    "file-path",
    "directory-path",
    "json-string",
];

pub(super) fn find(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.name == name)
}

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> + Clone {
    FORMATS.iter().map(|format| format.name)
}

/// In `shape`, `0` stands for a digit and `f` for a hexadecimal one.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(letter, wanted): (u8, u8)| match wanted {
        b'0' => letter.is_ascii_digit(),
        b'f' => letter.is_ascii_hexdigit(),
        _ => letter.eq_ignore_ascii_case(&wanted),
    };
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

/// The parser takes more of ISO 8601 than RFC 3339 allows, so the shape is checked too.
fn is_date_time(text: &str) -> bool {
    let Some((start, rest)) = text.split_at_checked(19) else { return false };
    let offset =
        rest.strip_prefix('.').map_or(rest, |rest| rest.trim_start_matches(|letter: char| letter.is_ascii_digit()));
    has_shape(start, "0000-00-00T00:00:00")
        && ["Z", "+00:00", "-00:00"].iter().any(|shape| has_shape(offset, shape))
        && time::parse_timestamp(text).is_some()
}

fn is_uuid(text: &str) -> bool {
    has_shape(text, "ffffffff-ffff-ffff-ffff-ffffffffffff")
}

fn is_uuid_of(text: &str, version: u8) -> bool {
    is_uuid(text) && text.as_bytes().get(14) == Some(&version)
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-').len() == label.len()
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.strip_suffix('.').unwrap_or(text).split('.').all(is_label)
}

/// One plain address: no display name, quoting or list, which mailers read in different ways.
fn is_email(text: &str) -> bool {
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-/=?^_`{|}~".contains(&byte))
    };
    text.split_once('@').is_some_and(|(local, host)| local.split('.').all(is_atom) && is_hostname(host))
}

fn is_uri_reference(text: &str) -> bool {
    !text.contains(|letter: char| letter.is_whitespace() || letter.is_control() || "\"<>\\".contains(letter))
}

fn is_uri(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme)) && is_uri_reference(text)
}
