//! Prometheus's text format. The series are always the same, whatever was found, and only `spec` is a user's text.

use std::time::UNIX_EPOCH;

use boundary_compiler::Surface;
use boundary_report::merge::Merged;
use boundary_report::{Report, Status, Verdict};

use super::text::plain;

/// In characters.
const LONGEST_NAME: usize = 100;

pub fn of_report(report: &Report) -> String {
    let mut page = Page::new("worker", &report.name);
    page.outcome(report.verdict, report.waived(), Some(report.finished_at.as_str()));
    page.problems(|surface, status| {
        report.results.iter().filter(|result| result.surface() == surface.name() && result.status == status).count()
    });
    page.text
}

/// `policy` is its name, or empty.
pub fn of_fleet(merged: &Merged, policy: &str) -> String {
    let mut page = Page::new("fleet", policy);
    page.outcome(merged.verdict, merged.waived, merged.last_check.as_deref());
    page.problems(|surface, status| {
        let groups = merged.findings.iter().filter(|group| group.surface() == Some(surface) && group.status == status);
        groups.map(|group| group.runs).sum()
    });
    page.gauge("silent_nodes", "Nodes that the roster or the expected number calls for, and that have not reported.");
    page.sample("", merged.missing);
    page.gauge("reports", "Reports by verdict, and those that did not verify.");
    for verdict in Verdict::ALL {
        page.sample(&format!(",verdict=\"{verdict}\""), merged.verdicts.get(verdict).copied().unwrap_or(0));
    }
    page.sample(",verdict=\"rejected\"", merged.rejected.len());
    page.text
}

struct Page {
    text: String,
    /// The labels of every series.
    labels: String,
    /// The metric that samples now belong to.
    metric: &'static str,
}

impl Page {
    fn new(scope: &str, spec: &str) -> Self {
        let short: String = plain(spec).chars().take(LONGEST_NAME).collect();
        let escaped = short.replace('\\', "\\\\").replace('"', "\\\"");
        Self { text: String::new(), labels: format!("scope=\"{scope}\",spec=\"{escaped}\""), metric: "" }
    }

    fn gauge(&mut self, metric: &'static str, help: &str) {
        self.metric = metric;
        line_to!(self.text, "# HELP boundary_{metric} {help}\n# TYPE boundary_{metric} gauge");
    }

    fn sample(&mut self, more_labels: &str, value: impl std::fmt::Display) {
        line_to!(self.text, "boundary_{}{{{}{more_labels}}} {value}", self.metric, self.labels);
    }

    /// A time that is missing or does not parse is given as 0, which is too old for any alert.
    fn outcome(&mut self, verdict: Verdict, waived: usize, checked_at: Option<&str>) {
        self.gauge("verdict", "1 for the verdict that was reached, and 0 for the others.");
        for &each in Verdict::ALL {
            self.sample(&format!(",verdict=\"{each}\""), u8::from(each == verdict));
        }
        self.gauge("waived_checks", "Checks whose result is waived.");
        self.sample("", waived);
        let time = checked_at.and_then(|time| humantime::parse_rfc3339(time).ok()).unwrap_or(UNIX_EPOCH);
        self.gauge("last_check_timestamp_seconds", "When the last check ended. For a fleet, that of the stalest node.");
        self.sample("", time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
    }

    fn problems(&mut self, count: impl Fn(Surface, Status) -> usize) {
        for (metric, status, help) in [
            ("failing_checks", Status::Fail, "Checks that fail, by surface."),
            ("unknown_checks", Status::Unknown, "Checks that could not be decided, by surface."),
        ] {
            self.gauge(metric, help);
            for &surface in Surface::ALL {
                self.sample(&format!(",surface=\"{surface}\""), count(surface, status));
            }
        }
    }
}
