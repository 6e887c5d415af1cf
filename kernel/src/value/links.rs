//! Finds where a text could send somebody: URLs, bare domains and e-mail addresses.
//!
//! Chat clients and browsers make links of more than any grammar allows, so whatever looks like a host counts.

use std::collections::HashSet;

use foldhash::fast::FixedState;
use percent_encoding::percent_decode_str;

/// Endings of file names. None of them is a top-level domain, unlike `zip`, `md` and `py`.
const FILE_TYPES: &str = "bak cfg conf css csv doc docx exe gif gz heic htm html ini jpeg jpg js json jsx lock log ods odt pdf \
    php png ppt pptx rtf sql svg tar toml ts tsx txt wav webp xls xlsx xml yaml yml";

/// Hosts without `www.`, and whole addresses, in lower case, each once and in the order found.
pub(crate) fn links(text: &str) -> Vec<String> {
    let (plain, mut found) = (as_browsers_read(text), Vec::new());
    gather(&plain, &mut found);
    // Nobody knows whether the text will be rendered, so both readings count.
    if plain.contains(['&', '\\', '%']) {
        gather(&as_browsers_read(&unescaped(&plain)), &mut found);
    }
    let mut seen = HashSet::<_, FixedState>::default();
    found.retain(|link| seen.insert(link.clone()));
    found
}

fn gather(text: &str, found: &mut Vec<String>) {
    let text = ["(//", "=//", "\"//", "'//"].iter().fold(text.to_owned(), |text, start| text.replace(start, " ://"));
    for word in text.split(|letter: char| letter.is_whitespace() || "\"<>|".contains(letter)) {
        let mut parts = word.split("://");
        let first = parts.next().unwrap_or_default();
        let site = first.split_once('/').filter(|(site, _)| bare(site).eq([plain_host(site)]) && !site.contains('@'));
        match site {
            Some((site, path)) => found.extend(bare(site).chain(after_path(path))),
            None => found.extend(bare(first)),
        }
        for rest in parts {
            let rest = rest.trim_start_matches(['/', '\\']);
            let (authority, after) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
            let host = authority.rsplit('@').next().unwrap_or_default();
            let end = if host.starts_with('[') {
                host.find(']').map(|end| end + 1)
            } else {
                host.find(|letter| !is_of_host(letter))
            };
            let (host, beside) = host.split_at(end.unwrap_or(host.len()));
            found.extend(Some(plain_host(host)).filter(|host| !host.is_empty()));
            found.extend(bare(beside).chain(after_path(after)));
        }
    }
}

/// The one link that `text` is, with nothing around it.
pub(crate) fn whole_link(text: &str) -> Option<String> {
    let [link] = links(text).try_into().ok().filter(|_| !text.trim().contains(char::is_whitespace))?;
    Some(link)
}

/// They skip invisible characters in a host, and take wide letters and other full stops for plain ones.
fn as_browsers_read(text: &str) -> String {
    let read = |letter: char| match letter {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => None,
        '\u{3002}' | '\u{ff61}' => Some('.'),
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(letter) - 0xfee0),
        _ => Some(letter),
    };
    text.chars().filter_map(read).collect::<String>().to_lowercase()
}

/// Without the escapes of Markdown, HTML and URLs.
fn unescaped(text: &str) -> String {
    let named = [("\\", ""), ("&period;", "."), ("&colon;", ":"), ("&sol;", "/"), ("&commat;", "@")];
    let text = named.iter().fold(text.to_owned(), |text, (escape, plain)| text.replace(escape, plain));
    let mut parts = text.split("&#");
    let mut read = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (radix, part) = part.strip_prefix('x').map_or((10, part), |rest| (16, rest));
        let (digits, rest) = part.split_at(part.find(|digit: char| !digit.is_digit(radix)).unwrap_or(part.len()));
        read.extend(u32::from_str_radix(digits, radix).ok().and_then(char::from_u32));
        read.push_str(rest.strip_prefix(';').unwrap_or(rest));
    }
    percent_decode_str(&read).decode_utf8_lossy().into()
}

/// Browsers take symbols, too, for part of a host.
fn is_of_host(letter: char) -> bool {
    let is_punctuation = matches!(letter, '«' | '»' | '\u{2010}'..='\u{206f}' | '\u{3000}'..='\u{303f}');
    "-._%".contains(letter) || letter.is_alphanumeric() || !(letter.is_ascii() || is_punctuation)
}

fn plain_host(host: &str) -> String {
    let host = host.trim_matches(['.', '-', '_']);
    host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host).into()
}

/// The domains and addresses in a word that has no scheme.
fn bare(word: &str) -> impl Iterator<Item = String> {
    let runs = word.split(|letter| !is_of_host(letter) && !"@+".contains(letter)).flat_map(|run| run.split(".."));
    runs.flat_map(out_of_prose).filter_map(|run| {
        // No top-level domain has a dash, except in punycode.
        let last = run.rfind('.').unwrap_or(0);
        let dash = run.get(last..)?.find('-').filter(|_| !run.contains(".xn--"));
        let run = dash.and_then(|dash| run.get(..last + dash)).unwrap_or(run);
        let (local, host) =
            run.rsplit_once('@').map_or(("", run), |(local, host)| (local.trim_start_matches('.'), host));
        let plain = plain_host(host.trim_matches('+'));
        let (_, ending) = plain.rsplit_once('.')?;
        let is_domain =
            ending.starts_with("xn--") || (ending.chars().count() > 1 && ending.chars().all(char::is_alphabetic));
        let is_file = local.is_empty() && FILE_TYPES.split(' ').any(|own| own == ending);
        let is_host = (is_domain && !is_file) || plain.parse::<std::net::Ipv4Addr>().is_ok();
        is_host.then(|| {
            if local.is_empty() { plain } else { [local, "@", host.trim_end_matches(['.', '-', '_'])].concat() }
        })
    })
}

/// Scripts without spaces end a bare host, or every sentence in them would be one. But `攻击.com` is a host.
fn out_of_prose(run: &str) -> impl Iterator<Item = &str> {
    let is_wide = |letter: char| letter >= '\u{2e80}' || !(letter.is_ascii() || letter.is_alphanumeric());
    let is_label = |(dot, _)| {
        let (before, after) = run.split_at(dot);
        before.ends_with(is_wide) && after.chars().nth(1).is_some_and(|next| next.is_ascii_alphabetic())
    };
    let is_whole = run.match_indices('.').any(is_label);
    run.trim_end_matches(is_wide).split(move |letter| is_wide(letter) && !is_whole)
}

/// A path's names are no hosts, but a query can hold a redirect, and a bracket ends the link.
fn after_path(rest: &str) -> impl Iterator<Item = String> {
    bare(rest.get(rest.find(['?', '#', '(', ')', '[', ']', ',', '\'']).unwrap_or(rest.len())..).unwrap_or_default())
}
