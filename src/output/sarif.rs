//! SARIF 2.1.0, with the fields that GitHub code scanning requires.
//!
//! A run has no `automationDetails`, which would override the category of the upload. A waived check is a
//! notification and no result, because code scanning ignores `suppressions` and would open an alert.

use std::collections::BTreeMap;

use boundary_compiler::{Severity, digest};
use boundary_report::{CheckResult, Report, Status};
use serde_json::{Value, json};

use super::advice::Advice;
use super::text::plain;
use super::{place, summary};

pub fn render(report: &Report, verbose: bool) -> Value {
    let advice = Advice::new(report, verbose);
    let shown: Vec<&CheckResult> = report.results.iter().filter(|result| result.is_problem()).collect();
    let rules = rules(report, &shown);
    let results: Vec<Value> = shown.iter().map(|&found| result(report, found, advice.of(found), &rules)).collect();
    let run = json!({
        "tool": {"driver": {"name": "boundary", "semanticVersion": report.release, "rules": rules}},
        "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications(report)}],
        "results": results,
        "properties": {"name": report.name, "verdict": report.verdict, "runId": report.run_id},
    });
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}

/// Problems and warnings that belong to no check, and the waivers.
fn notifications(report: &Report) -> Vec<Value> {
    let mut all = Vec::new();
    let mut add = |level: &str, text: &str| all.push(json!({"level": level, "message": message(text, &[])}));
    summary::other_problems(report).iter().for_each(|problem| add("error", problem));
    report.warnings.iter().for_each(|warning| add("warning", warning));
    summary::partly_checked(report).iter().for_each(|line| add("note", line));
    for accepted in summary::accepted(report) {
        for claim in accepted.lines(usize::MAX) {
            add("note", &format!("{claim} is waived until {}: {}", accepted.until, accepted.reason));
        }
    }
    all
}

/// In a message, `[text](target)` would be a link and `{0}` a placeholder.
fn message(headline: &str, advice: &[String]) -> Value {
    let mut text = plain(headline);
    text.extend(advice.iter().map(|line| format!("\n{}", plain(line))));
    let literal = text.replace("](", "\\](").replace('{', "{{").replace('}', "}}");
    json!({"text": literal})
}

/// One SARIF rule for each kind, described from a result that has a fix if there is one.
fn rules(report: &Report, shown: &[&CheckResult]) -> Vec<Value> {
    let with_fix = shown.iter().copied().filter(|result| result.fix.is_some());
    let mut by_probe = BTreeMap::new();
    for result in report.results.iter().chain(with_fix) {
        by_probe.insert(&result.probe, result);
    }
    by_probe.into_values().map(rule).collect()
}

fn rule(result: &CheckResult) -> Value {
    let probe = &result.probe;
    let full =
        format!("A {probe} rule failed or could not be proven. It guards against {}.", result.escape_path.words());
    let explain = format!("Run `boundary explain {probe}`.");
    let help = result.fix.as_ref().map(|fix| format!("{fix} {explain}")).unwrap_or(explain);
    let tags = ["security", result.escape_path.name()];
    json!({
        "id": probe,
        "shortDescription": {"text": format!("The sandbox does not match a {probe} rule")},
        "fullDescription": {"text": full},
        "help": {"text": plain(&help)},
        "defaultConfiguration": {"level": "error"},
        "properties": {"tags": tags, "precision": "very-high", "security-severity": score(result.severity)},
    })
}

/// GitHub turns the score back into the same four words.
fn score(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "2.0",
    }
}

fn result(report: &Report, found: &CheckResult, advice: &[String], rules: &[Value]) -> Value {
    // Made from the claim, which outlives edits that move its line.
    let hashed = digest(found.claim().as_bytes());
    let fingerprint = format!("{}:1", &hashed["sha256:".len()..][..16]);
    json!({
        "ruleId": found.probe,
        "ruleIndex": rules.iter().position(|rule| rule["id"] == found.probe),
        "level": if found.status == Status::Fail { "error" } else { "warning" },
        "message": message(&summary::headline(&[found]), advice),
        "locations": [location(report, found)],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "properties": {"decision": found.decision, "status": found.status, "evidence": found.evidence},
    })
}

fn location(report: &Report, found: &CheckResult) -> Value {
    // Code scanning refuses a result without a location, so a preset that is the whole spec stands in for a file.
    let (file, line, column, length) = match place::of(report, found) {
        Some(place) => (place.file, place.line, place.column, place.length),
        None => (report.name.clone(), 1, 1, 1),
    };
    let region =
        json!({"startLine": line, "startColumn": column, "endLine": line, "endColumn": column.saturating_add(length)});
    json!({"physicalLocation": {"artifactLocation": {"uri": uri(&file)}, "region": region}})
}

fn uri(file: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encoded = |byte: u8| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    let path: String = file.bytes().map(encoded).collect();
    if path.starts_with('/') { format!("file://{path}") } else { path }
}
