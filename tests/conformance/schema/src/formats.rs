//! Compares the formats that both sides know, on good examples with a few letters changed.

use fastrand::Rng;
use jsonschema::Draft;
use serde_json::json;

use crate::gate::Gate;
use crate::{pick, reference};

#[rustfmt::skip]
const EXAMPLES: [(&str, &[&str]); 14] = [
    ("date-time", &["2028-02-29T23:59:59.123Z", "1998-12-31t15:59:60-08:00", "0001-10-30T00:00:00+23:59", "2016-12-31T23:59:60z"]),
    ("date", &["2028-02-29", "1900-02-28", "0000-12-31"]),
    ("time", &["23:59:60Z", "10:20:30.5+01:00", "01:29:60+01:30", "10:20:30"]),
    ("duration", &["P1Y2M3DT4H5M6S", "P2W", "PT36H", "P10D", "-P1Y2DT0.5S"]),
    ("email", &["a.b+c@x-y.org", "\"a b\"@x.org", "a@[10.0.0.1]", "a123456789b123456789c123456789d123456789e123456789f123456789g123@x"]),
    ("hostname", &["www.a-b.org", "xn--bcher-kva.de", "a123456789b123456789c123456789d123456789e123456789f123456789g12.x"]),
    ("ipv4", &["10.0.0.1", "255.249.199.0"]),
    ("ipv6", &["::1", "1:2:3:4:5:6:7:abcd", "::ffff:10.0.0.1"]),
    ("uri", &["https://u:p@x.org:80/a%20b?c=d#e", "urn:a:b", "http://[::1]/"]),
    ("iri", &["https://é.org/字?c=😀#e", "urn:a:b"]),
    ("uri-reference", &["//x.org/a", "../a%20b?c#d", "a:b", ""]),
    ("uuid", &["9b2f1c1e-8a4b-4C3D-9e2f-0a1b2c3d4e5f"]),
    ("json-pointer", &["", "/a~0b/~1/0"]),
    ("regex", &["^a+[b-d]*$", r"(a|\d){1,2}", "a[^]"]),
];
const LETTERS: &str = "0011223456699aafgzTZPWDMHS..::--++//@%~#?[](){}|^*\\\" _,\n\0é٣−😀";

/// A deliberate difference: the texts on which the kernel may answer `admits` against the reference.
struct Difference {
    formats: &'static [&'static str],
    admits: bool,
    covers: fn(&str) -> bool,
    why: &'static str,
}

const DIFFERENCES: [Difference; 6] = [
    Difference {
        formats: &["time"],
        admits: true,
        covers: |text| !text.contains(['Z', 'z', '+', '-']),
        why: "a `time` needs no offset, as pydantic and zod write it",
    },
    Difference {
        formats: &["duration"],
        admits: true,
        covers: |text| {
            let (date, time) = text.split_once('T').unwrap_or((text, ""));
            let skips = |part: &str, [first, last]: [char; 2]| {
                part.contains(first) && part.contains(last) && !part.contains('M')
            };
            let mixes_weeks = text.contains('W') && text.contains(['Y', 'M', 'D', 'T']);
            text.contains(['-', '.']) || mixes_weeks || skips(date, ['Y', 'D']) || skips(time, ['H', 'S'])
        },
        why: "a `duration` is ISO 8601's, with a sign, fractions and any of the units",
    },
    Difference {
        formats: &["email"],
        admits: false,
        covers: |text| text.starts_with('"') || text.ends_with(']'),
        why: "an `email` has no quoted name and no address in brackets, which mailers read in different ways",
    },
    Difference {
        formats: &["hostname", "email"],
        admits: true,
        covers: |text| text.split(['.', '@']).any(|label| label.get(2..4) == Some("--")),
        why: "a host's labels are not decoded as Punycode",
    },
    Difference {
        formats: &["regex"],
        admits: true,
        covers: |text| text.contains(['[', ']', '{', '}', '\\', '^', '$', '+', '?']),
        why: "a `regex` is parsed and not compiled, so stray brackets, escapes and repetitions can pass",
    },
    Difference {
        formats: &["regex"],
        admits: false,
        covers: |text| text.contains('[') || text.contains('\\'),
        why: "a `regex` is parsed as Rust's are, in which classes nest and are never empty",
    },
];

/// A text in or near the format, if there are examples of it.
pub fn text(rng: &mut Rng, format: &str) -> Option<String> {
    let (_, examples) = EXAMPLES.iter().find(|(name, _)| *name == format)?;
    let mut letters: Vec<char> = pick(rng, examples).chars().collect();
    for _ in 0..rng.usize(..4) {
        let start = rng.usize(..=letters.len());
        let end = letters.len().min(start + pick(rng, &[0, 1, 1, 1, 2, 6]));
        let letter = LETTERS.chars().nth(rng.usize(..LETTERS.chars().count() * 5 / 4));
        letters.splice(start..end, letter);
    }
    Some(letters.into_iter().collect())
}

/// Prints how often each difference was met, and returns what is wrong.
pub fn compare(rng: &mut Rng, count: usize) -> Vec<String> {
    let (mut faults, mut met, mut valid) = (Vec::new(), [0; DIFFERENCES.len()], 0);
    let each = count.div_ceil(EXAMPLES.len());
    for (format, _) in EXAMPLES {
        let schema = json!({ "properties": { "x": { "format": format } } });
        let (reference, mut gate) = (reference::validator(Draft::Draft202012, &schema), Gate::new(&schema));
        for _ in 0..each {
            let text = text(rng, format).unwrap();
            let args = json!({ "x": text });
            let (expected, found) = (reference.is_valid(&args), gate.admits(&args));
            valid += usize::from(expected);
            let explains = |difference: &Difference| {
                difference.formats.contains(&format) && found == Ok(difference.admits) && (difference.covers)(&text)
            };
            match DIFFERENCES.iter().position(explains) {
                _ if found == Ok(expected) => {}
                Some(position) => met[position] += 1,
                None => faults.push(format!("{found:?} where the reference says {expected}: {format} {text:?}")),
            }
        }
    }
    let cases = each * EXAMPLES.len();
    println!("{cases} texts under {} formats: {:.1}% valid", EXAMPLES.len(), 100.0 * valid as f64 / cases as f64);
    for (Difference { why, .. }, count) in DIFFERENCES.iter().zip(met) {
        println!("{count:8}  {why}");
        faults.extend((count == 0).then(|| format!("listed, but never met: {why}")));
    }
    faults
}
