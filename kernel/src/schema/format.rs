//! The values of `format` that are enforced.

use std::net::{Ipv4Addr, Ipv6Addr};

use fluent_uri::{Iri, IriRef};

use super::Strictness;
use crate::value::time;

#[derive(Debug)]
pub(super) struct Format {
    pub(super) name: &'static str,
    pub(super) admits: fn(&str) -> bool,
    /// Follows the name in a complaint.
    pub(super) hint: &'static str,
}

const fn format(name: &'static str, admits: fn(&str) -> bool) -> Format {
    Format { name, admits, hint: "" }
}

static FORMATS: [Format; 34] = [
    Format { hint: " with an offset, such as 2027-01-02T10:00:00Z", ..format("date-time", is_date_time) },
    format("date", |text| is_date_time(&[text, "T00:00:00Z"].concat())),
    // RFC 3339 wants an offset, but pydantic and zod 3 write `time` for times that have none.
    format("time", |text| ["", "Z"].iter().any(|offset| is_date_time(&format!("2000-01-01T{text}{offset}")))),
    format("duration", is_duration),
    format("email", is_email),
    format("hostname", is_hostname),
    format("ipv4", |text| text.parse::<Ipv4Addr>().is_ok()),
    format("ipv6", |text| text.parse::<Ipv6Addr>().is_ok()),
    format("ipvanyaddress", |text| text.parse::<std::net::IpAddr>().is_ok()),
    format("ipv4network", |text| is_network(text, Some(32))),
    format("ipv6network", |text| is_network(text, Some(128))),
    format("ipvanynetwork", |text| is_network(text, None)),
    format("ipv4interface", |text| is_network(text, Some(32))),
    format("ipv6interface", |text| is_network(text, Some(128))),
    format("ipvanyinterface", |text| is_network(text, None)),
    format("multi-host-uri", is_url),
    format("url", is_url),
    format("uri", |text| text.is_ascii() && Iri::parse(text).is_ok()),
    format("iri", |text| Iri::parse(text).is_ok()),
    format("uri-reference", |text| text.is_ascii() && IriRef::parse(text).is_ok()),
    format("uuid", is_uuid),
    format("uuid1", |text| is_uuid_of(text, b'1')),
    format("uuid3", |text| is_uuid_of(text, b'3')),
    format("uuid4", |text| is_uuid_of(text, b'4')),
    format("uuid5", |text| is_uuid_of(text, b'5')),
    format("uuid7", |text| is_uuid_of(text, b'7')),
    format("uuid6", |text| is_uuid_of(text, b'6')),
    format("uuid8", |text| is_uuid_of(text, b'8')),
    format("base64", |text| text.len() % 4 == 0 && is_base64(text, b"+/")),
    format("base64url", |text| is_base64(text, b"-_")),
    format("regex", |text| fancy_regex::Expr::parse_tree(text).is_ok()),
    format("fraction", is_fraction),
    format("json-pointer", is_json_pointer),
    format("jwt", |text| {
        text.split('.').count() == 3 && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    }),
];

/// In a tool's own schema a time needs no seconds and no offset, and a URI no escapes, since pydantic and zod
/// take such values.
static LENIENT: [Format; 5] = [
    format("date-time", is_local_time),
    format("time", |text| is_local_time(&format!("2000-01-01T{text}"))),
    format("uri", is_url),
    format("iri", is_url),
    format("uri-reference", has_no_delimiter),
];

/// These say how a value is stored or shown, and admit any.
pub(super) const DESCRIPTIVE: [&str; 9] =
    ["float", "double", "byte", "binary", "password", "path", "file-path", "directory-path", "json-string"];

/// zod's names for the checks that it spells out as patterns.
#[rustfmt::skip]
const ZOD: [&str; 23] = [
    "cidrv4", "cidrv6", "credit_card", "cuid", "cuid2", "currency_code", "datetime", "e164", "emoji", "ends_with", "guid",
    "hex", "iban", "includes", "ksuid", "lowercase", "mac", "nanoid", "regex", "starts_with", "ulid", "uppercase",
    "xid",
];

pub(super) fn is_zods(name: &str) -> bool {
    let is_hash = |(hash, encoding): (&str, &str)| {
        (hash == "md5" || hash.starts_with("sha")) && ["hex", "base64", "base64url"].contains(&encoding)
    };
    ZOD.contains(&name) || name.split_once('_').is_some_and(is_hash)
}

pub(super) fn find(name: &str, strictness: Strictness) -> Option<&'static Format> {
    let lenient = LENIENT.iter().filter(|_| strictness == Strictness::Tool);
    lenient.chain(&FORMATS).find(|format| format.name == name)
}

/// The least and the greatest value of a format such as `uint8`.
pub(super) fn integer_range(name: &str) -> Option<(f64, f64)> {
    let count = match name.strip_prefix('u').unwrap_or(name).strip_prefix("int")? {
        "8" => 256.0,
        "16" => 65_536.0,
        "32" => 4_294_967_296.0,
        "" | "64" | "128" => f64::INFINITY,
        _ => return None,
    };
    Some(if name.starts_with('u') { (0.0, count - 1.0) } else { (-count / 2.0, count / 2.0 - 1.0) })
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
        && (time::parse_timestamp(text).is_some()
            || start.strip_suffix("60").is_some_and(|minute| ends_day(minute, rest)))
}

/// A leap second can only follow 23:59:59 in UTC.
fn ends_day(minute: &str, rest: &str) -> bool {
    let millis =
        time::parse_timestamp(&[minute, "59", rest].concat()).map(|nanos| nanos.div_euclid(time::MILLISECOND) as i64);
    millis.is_some_and(|millis| millis.rem_euclid(86_400_000) >= 86_399_000)
}

fn is_local_time(text: &str) -> bool {
    text.get(..16).is_some_and(|start| has_shape(start, "0000-00-00T00:00"))
        && ["", "Z"].iter().any(|offset| time::parse_timestamp(&[text, offset].concat()).is_some())
}

/// ISO 8601, such as `P1DT12H`.
fn is_duration(text: &str) -> bool {
    let has_amounts = |part: &str, units: &str| {
        let mut unused = units.chars();
        part.split_inclusive(|letter: char| letter.is_ascii_uppercase()).all(|amount| {
            let number = amount.trim_end_matches(|letter: char| letter.is_ascii_uppercase());
            number.splitn(2, '.').all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
                && unused.any(|unit| amount.ends_with(unit))
        })
    };
    let Some(rest) = text.strip_prefix('-').unwrap_or(text).strip_prefix('P') else { return false };
    let (date, time) = rest.split_once('T').unwrap_or((rest, ""));
    !text.ends_with(['P', 'T']) && has_amounts(date, "YMWD") && has_amounts(time, "HMS")
}

/// An address of so many `bits`, and perhaps the length of a prefix or a mask.
fn is_network(text: &str, bits: Option<usize>) -> bool {
    let (address, prefix) = text.split_once('/').unwrap_or((text, "0"));
    let Ok(address) = address.parse::<std::net::IpAddr>() else { return false };
    let own = if address.is_ipv4() { 32 } else { 128 };
    let is_length = !prefix.starts_with('+') && prefix.parse::<usize>().is_ok_and(|length| length <= own);
    bits.is_none_or(|bits| bits == own) && (is_length || (own == 32 && prefix.parse::<Ipv4Addr>().is_ok()))
}

fn is_base64(text: &str, symbols: &[u8]) -> bool {
    let digits = text.trim_end_matches('=');
    text.len() - digits.len() <= 2
        && digits.len() % 4 != 1
        && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || symbols.contains(&byte))
}

fn is_fraction(text: &str) -> bool {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    above.parse::<f64>().is_ok_and(f64::is_finite)
        && below.bytes().all(|byte| byte.is_ascii_digit())
        && below.bytes().any(|byte| byte != b'0')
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
    text.len() <= 253 && text.split('.').all(is_label)
}

/// One plain address: no display name, quoting or list, which mailers read in different ways.
fn is_email(text: &str) -> bool {
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-/=?^_`{|}~".contains(&byte))
    };
    text.split_once('@')
        .is_some_and(|(local, host)| local.len() <= 64 && local.split('.').all(is_atom) && is_hostname(host))
}

fn is_json_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/')) && text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']))
}

fn has_no_delimiter(text: &str) -> bool {
    !text.contains(|letter: char| letter.is_whitespace() || letter.is_control() || "\"<>\\".contains(letter))
}

/// As people write one, with characters that RFC 3986 would have escaped.
fn is_url(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme)) && has_no_delimiter(text)
}
