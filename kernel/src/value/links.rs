//! Finds where a text could send somebody: URLs, bare domains and e-mail addresses.
//!
//! Chat clients and browsers make links of more than any grammar allows, so whatever looks like a host counts.

/// Endings of file names. None of them is a top-level domain, unlike `zip`, `md` and `py`.
const FILE_TYPES: &str = "css csv doc docx exe gif gz htm html jpeg jpg js json log pdf php png ppt pptx svg tar toml ts txt xls xlsx xml yaml yml";

/// Hosts without `www.`, and whole addresses, in lower case and in the order found.
pub(crate) fn links(text: &str) -> Vec<String> {
    let (text, mut found) = (as_browsers_read(text), Vec::new());
    for word in text.split(|letter: char| letter.is_whitespace() || "\"<>|".contains(letter)) {
        let mut parts = word.split("://");
        found.extend(bare(parts.next().unwrap_or_default()));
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
    found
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
    text.chars().filter_map(read).collect::<String>().to_lowercase().replace("%2e", ".")
}

/// Scripts that are written without spaces end a host, or every sentence in them would be one.
fn is_of_host(letter: char) -> bool {
    "-._%".contains(letter) || (letter.is_alphanumeric() && letter < '\u{2e80}')
}

fn plain_host(host: &str) -> String {
    let host = host.trim_matches(['.', '-', '_']);
    host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host).into()
}

/// The domains and addresses in a word that has no scheme.
fn bare(word: &str) -> impl Iterator<Item = String> {
    word.split(|letter| !is_of_host(letter) && !"@+".contains(letter)).filter_map(|run| {
        let (local, host) =
            run.rsplit_once('@').map_or(("", run), |(local, host)| (local.trim_start_matches('.'), host));
        let plain = plain_host(host.trim_matches('+'));
        let (_, ending) = plain.rsplit_once('.')?;
        let is_domain =
            ending.starts_with("xn--") || (ending.chars().count() > 1 && ending.chars().all(char::is_alphabetic));
        let is_file = local.is_empty() && FILE_TYPES.split(' ').any(|own| own == ending);
        let is_host = (is_domain && !is_file && !plain.contains("..")) || plain.parse::<std::net::Ipv4Addr>().is_ok();
        is_host.then(|| {
            if local.is_empty() { plain } else { [local, "@", host.trim_end_matches(['.', '-', '_'])].concat() }
        })
    })
}

/// A path's names are no hosts, but a query can hold a redirect, and a bracket ends the link.
fn after_path(rest: &str) -> impl Iterator<Item = String> {
    bare(rest.get(rest.find(['?', '#', '(', ')', '[', ']', ',', '\'']).unwrap_or(rest.len())..).unwrap_or_default())
}
