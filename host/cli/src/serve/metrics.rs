//! Counts for Prometheus. Every label is one of our own words, so no request can add a series or show a tenant.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use dimgate::Verdict;

use super::lock;
use super::routes::Route;

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const BUCKET_SECONDS: [f64; 10] = [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 30.0];

#[derive(Default)]
pub(super) struct Metrics(Mutex<Counts>);

#[derive(Clone, Default)]
struct Counts {
    /// By path and method.
    routes: BTreeMap<(&'static str, &'static str), Served>,
    verdicts: BTreeMap<(&'static str, &'static str), u64>,
    screenings: BTreeMap<String, u64>,
}

#[derive(Clone, Default)]
struct Served {
    statuses: BTreeMap<u16, u64>,
    within: [u64; BUCKET_SECONDS.len()],
    seconds: f64,
}

impl Metrics {
    pub(super) fn request(&self, route: Option<&'static Route>, status: StatusCode, took: Duration) {
        let labels = route.map_or(("other", "other"), |route| (route.path, route.method.as_str()));
        let (seconds, mut counts) = (took.as_secs_f64(), lock(&self.0));
        let served = counts.routes.entry(labels).or_default();
        *served.statuses.entry(status.as_u16()).or_default() += 1;
        served.within.iter_mut().zip(BUCKET_SECONDS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
        served.seconds += seconds;
    }

    pub(super) fn verdict(&self, kind: &'static str, verdict: Verdict) {
        *lock(&self.0).verdicts.entry((kind, verdict.as_str())).or_default() += 1;
    }

    pub(super) fn screening(&self, action: &str) {
        *lock(&self.0).screenings.entry(action.into()).or_default() += 1;
    }
}

impl Display for Metrics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Counts { routes, verdicts, screenings } = lock(&self.0).clone();
        let routes =
            || routes.iter().map(|((path, method), served)| (format!(r#"route="{path}",method="{method}""#), served));

        let name = family(out, "dimgate_http_requests_total", "counter", "Requests that were answered.")?;
        for (labels, served) in routes() {
            for (status, count) in &served.statuses {
                writeln!(out, r#"{name}{{{labels},status="{status}"}} {count}"#)?;
            }
        }
        let name =
            family(out, "dimgate_http_request_duration_seconds", "histogram", "From the headers to the answer.")?;
        for (labels, Served { statuses, within, seconds }) in routes() {
            for (bound, count) in BUCKET_SECONDS.iter().zip(within) {
                writeln!(out, r#"{name}_bucket{{{labels},le="{bound}"}} {count}"#)?;
            }
            let count: u64 = statuses.values().sum();
            writeln!(out, r#"{name}_bucket{{{labels},le="+Inf"}} {count}"#)?;
            writeln!(out, "{name}_sum{{{labels}}} {seconds}\n{name}_count{{{labels}}} {count}")?;
        }
        let name = family(out, "dimgate_verdicts_total", "counter", "Calls that were checked or decided.")?;
        for ((kind, verdict), count) in verdicts {
            writeln!(out, r#"{name}{{kind="{kind}",verdict="{verdict}"}} {count}"#)?;
        }
        let name = family(out, "dimgate_screenings_total", "counter", "Texts that were screened.")?;
        screenings.iter().try_for_each(|(action, count)| writeln!(out, r#"{name}{{action="{action}"}} {count}"#))
    }
}

fn family<'n>(out: &mut fmt::Formatter, name: &'n str, kind: &str, help: &str) -> Result<&'n str, fmt::Error> {
    writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}").map(|()| name)
}
