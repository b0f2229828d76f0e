//! The top of the page: the verdict, what a reviewer asks first, and a tile for each escape path.

use boundary_compiler::EscapePath;
use boundary_report::signed::Signing;
use boundary_report::{CheckResult, Coverage, Extent, Mode, Report, Verdict};
use maud::{Markup, html};

use crate::output::summary;
use crate::output::text::{count, plain};

pub fn header(report: &Report) -> Markup {
    html! {
        header class=(report.verdict.to_string()) {
            h1 { (summary::verdict(report)) }
            p {
                (plain(&report.name)) " · " (plain(&report.started_at))
                @for (key, value) in &report.labels {
                    " · " (plain(key)) "=" (plain(value))
                }
            }
        }
    }
}

pub fn answers(report: &Report, signing: &Signing) -> Markup {
    html! {
        dl class="answers" {
            div { dt { "Agent" } dd id="agent" { (agent(report)) } }
            div { dt { "Host" } dd id="host" { (host(report)) } }
            div { dt { "Launcher" } dd id="launcher" { (launcher(report)) } }
            div { dt { "Signature" } dd id="signature" { (signature(report, signing)) } }
        }
    }
}

fn answer(tone: &str, short: &str, detail: &str) -> Markup {
    html! { b class=(tone) { (plain(short)) } small { (plain(detail)) } }
}

fn agent(report: &Report) -> Markup {
    if let Some(agent) = &report.agent {
        let end = match agent.exit_code {
            _ if report.interval.as_ref().is_some_and(|interval| interval.stopped_agent) => {
                "It was stopped when the boundary ceased to hold.".into()
            }
            _ if agent.past_deadline => "It was ended at its deadline.".into(),
            Some(code @ (126 | 127)) => format!("Its exit code was {code}, as for a program that cannot be run."),
            Some(code) => format!("It exited with code {code}."),
            None => "How it ended is not known.".into(),
        };
        return answer("plain", &format!("Started: {}", agent.name), &end);
    }
    // Only `run` and `drill` say what keeps their evidence.
    let is_run = report.teardown.is_some() || report.coverage.values().any(|coverage| coverage.ground.is_some());
    let why = if report.drill.is_some() {
        "A drill runs a stand-in."
    } else if is_run {
        "The gate refused to start it."
    } else {
        "The sandbox was only checked."
    };
    answer("plain", "Not started", why)
}

fn host(report: &Report) -> Markup {
    let worker = &report.worker;
    let detail = format!("The worker is UID {} on Linux {}.", worker.user.uid, worker.kernel);
    answer("plain", report.host.as_deref().unwrap_or("Not recorded"), &detail)
}

fn launcher(report: &Report) -> Markup {
    let how = match report.mode {
        Mode::Inside => "Checked from inside, with no witness.",
        Mode::Supervised if report.attached => "The worker was attached, and witnessed from outside.",
        Mode::Supervised => "Witnessed from outside the sandbox.",
    };
    answer("plain", report.launcher.as_deref().unwrap_or("None"), how)
}

fn signature(report: &Report, signing: &Signing) -> Markup {
    html! {
        @match signing {
            Signing::Unsigned => { (answer("unknown", "Not signed", "Nobody vouches for these results.")) }
            Signing::Unverified(keys) => {
                @let signers = if keys.is_empty() { "an unnamed key".to_owned() } else { keys.join(", ") };
                (answer("unknown", "Not verified", &format!("It claims to be signed by {signers}.")))
            }
            Signing::Verified(keys) => { (answer("pass", "Verified", &format!("Signed by {}.", keys.join(", ")))) }
        }
        @if report.is_key_exposed() && *signing != Signing::Unsigned {
            small class="unknown" { "The worker may have read the key." }
        }
    }
}

pub fn tiles(report: &Report) -> Markup {
    html! {
        h2 { "Escape paths" }
        div class="tiles" {
            @for (path, coverage) in &report.coverage {
                (tile(report, *path, coverage))
            }
        }
    }
}

fn tile(report: &Report, path: EscapePath, coverage: &Coverage) -> Markup {
    let results: Vec<&CheckResult> = report.results.iter().filter(|result| result.escape_path == path).collect();
    let [pass, fail, unknown, waived] = summary::tally(&results);
    let is_partial = coverage.extent == Some(Extent::Partly);
    let (tone, figure) = match coverage.verdict {
        // A drill's cell or a lost record can decide the path with no result of its own.
        Some(Verdict::Fail) if fail == 0 => ("fail", "failed".into()),
        Some(Verdict::Unknown) if unknown == 0 => ("unknown", "unknown".into()),
        Some(Verdict::Fail) => ("fail", format!("{fail} failed")),
        Some(Verdict::Unknown) => ("unknown", format!("{unknown} unknown")),
        Some(Verdict::Pass) if coverage.covered => (if is_partial { "unknown" } else { "pass" }, "0 failed".into()),
        _ => ("none", String::from("not covered")),
    };
    html! {
        div class=(tone) {
            span class="capital" { (path.words()) }
            b { (figure) }
            @if !results.is_empty() {
                small {
                    (pass) " of " (count(results.len(), "check")) " passed"
                    @if unknown > 0 && fail > 0 { ", " (unknown) " unknown" }
                    @if waived > 0 { ", " (waived) " waived" }
                }
            }
            @if is_partial {
                small class="unknown" { "partly checked: no " (plain(&coverage.missing.join(", "))) }
            }
        }
    }
}
