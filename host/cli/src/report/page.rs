//! The page around the flows, which are streamed between its two halves.

use base64::prelude::{BASE64_STANDARD, Engine};
use dimgate::protocol::Selected;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::summary::VERDICTS;
use super::tally::Tally;
use super::text::Text;

const STYLE: &str = concat!(include_str!("palette.css"), include_str!("report.css"));
const SCRIPT: &str = include_str!("report.js");

/// Nothing may load or run but this style and this script.
fn content_policy() -> String {
    // A browser hashes the text with its line ends normalised, whatever the checkout has.
    let [style, script] =
        [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n"))));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; base-uri 'none'; form-action 'none'"
    )
}

pub(super) fn opening(part: &Selected, summary: Markup, contracts: Markup, tally: &Tally) -> String {
    let title = if part.simulation_id.is_some() { "Audit report: simulation" } else { "Audit report: production" };
    let page = html! {
        (DOCTYPE)
        (PreEscaped("<html lang=\"en\">"))
        head {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(content_policy());
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) " · dimgate" }
            style { (PreEscaped(STYLE)) }
        }
        (PreEscaped("<body><main>"))
        header.top {
            div { p { "dimgate" } h1 { (title) } }
            button #theme type="button" hidden { "Light or dark" }
        }
        (summary)
        (contracts)
        h2 { "Flows" }
        (filters(tally))
    };
    page.into_string()
}

/// Hidden until the script shows them, since they do nothing without it.
fn filters(tally: &Tally) -> Markup {
    let mut codes: Vec<_> = tally.codes.iter().collect();
    codes.sort();
    html! {
        form #filters role="search" autocomplete="off" hidden {
            input name="text" type="search" aria-label="Search" placeholder="Search all entries";
            select name="verdict" aria-label="Verdict" {
                option value="" { "All verdicts" }
                @for verdict in VERDICTS { option { (verdict) } }
                option value="broken" { "Broken entries" }
            }
            select name="code" aria-label="Code" {
                option value="" { "All codes" }
                @for code in codes { option value=(code) { (Text(code)) } }
            }
        }
        p #status .note role="status" {}
    }
}

pub(super) fn closing() -> String {
    let page = html! {
        button #more type="button" hidden { "Show more" }
        (PreEscaped("</main>"))
        script type="module" { (PreEscaped(SCRIPT)) }
        (PreEscaped("</body></html>\n"))
    };
    page.into_string()
}
