//! SARIF 2.1.0, with the fields that GitHub code scanning requires.
//!
//! A run has no `automationDetails`, which would override the category of the upload. A waived check is a
//! notification and no result, because code scanning ignores `suppressions` and would open an alert.

use std::collections::BTreeMap;

use boundary_compiler::{Severity, digest};
use boundary_report::{CheckResult, Report, Status};
use serde_json::{Value, json};
use serde_sarif::sarif::{
    ArtifactLocation, Invocation, Location, Message, MultiformatMessageString, Notification, NotificationLevel,
    PhysicalLocation, PropertyBag, Region, ReportingConfiguration, ReportingConfigurationLevel, ReportingDescriptor,
    Result as SarifResult, ResultLevel, Run, Sarif, Tool, ToolComponent, Version,
};

use super::advice::Advice;
use super::text::plain;
use super::{place, summary};

pub fn render(report: &Report, verbose: bool) -> Sarif {
    let advice = Advice::new(report, verbose);
    let shown: Vec<&CheckResult> = report.results.iter().filter(|result| result.is_problem()).collect();
    let rules = rules(report, &shown);
    let results: Vec<SarifResult> =
        shown.iter().map(|&found| result(report, found, advice.of(found), &rules)).collect();
    let driver =
        ToolComponent::builder().name("boundary").semantic_version(report.release.clone()).rules(rules).build();
    let properties =
        [("name", json!(report.name)), ("verdict", json!(report.verdict)), ("runId", json!(report.run_id))];
    let run = Run::builder()
        .tool(Tool::from(driver))
        .invocations(vec![invocation(report)])
        .results(results)
        .properties(bag(properties))
        .build();
    Sarif::builder()
        .schema("https://json.schemastore.org/sarif-2.1.0.json")
        .version(Version::V2_1_0.to_string())
        .runs(vec![run])
        .build()
}

fn bag(properties: impl IntoIterator<Item = (&'static str, Value)>) -> PropertyBag {
    let properties: BTreeMap<String, Value> =
        properties.into_iter().map(|(name, value)| (name.into(), value)).collect();
    PropertyBag::builder().additional_properties(properties).build()
}

/// Problems and warnings that belong to no check, and the waivers.
fn invocation(report: &Report) -> Invocation {
    let mut notifications = Vec::new();
    let mut add = |level: NotificationLevel, text: &str| {
        notifications.push(Notification::builder().level(level.to_string()).message(message(&[text])).build());
    };
    summary::other_problems(report).iter().for_each(|problem| add(NotificationLevel::Error, problem));
    report.warnings.iter().for_each(|warning| add(NotificationLevel::Warning, warning));
    summary::partly_checked(report).iter().for_each(|line| add(NotificationLevel::Note, line));
    for accepted in summary::accepted(report) {
        for claim in accepted.lines(usize::MAX) {
            add(NotificationLevel::Note, &format!("{claim} is waived until {}: {}", accepted.until, accepted.reason));
        }
    }
    Invocation::builder().execution_successful(true).tool_execution_notifications(notifications).build()
}

/// In a message, `[text](target)` would be a link and `{0}` a placeholder.
fn message(lines: &[&str]) -> Message {
    let lines: Vec<String> = lines.iter().copied().map(plain).collect();
    let literal = lines.join("\n").replace("](", "\\](").replace('{', "{{").replace('}', "}}");
    Message::builder().text(literal).build()
}

/// One SARIF rule for each kind, described from a result that has a fix if there is one.
fn rules(report: &Report, shown: &[&CheckResult]) -> Vec<ReportingDescriptor> {
    let mut by_probe: BTreeMap<&str, &CheckResult> =
        report.results.iter().map(|result| (result.probe.as_str(), result)).collect();
    for &result in shown.iter().filter(|result| result.fix.is_some()) {
        by_probe.insert(&result.probe, result);
    }
    by_probe.into_values().map(rule).collect()
}

fn rule(result: &CheckResult) -> ReportingDescriptor {
    let probe = &result.probe;
    let short = format!("The sandbox does not match a {probe} rule");
    let full =
        format!("A {probe} rule failed or could not be proven. It guards against {}.", result.escape_path.words());
    let explain = format!("Run `boundary explain {probe}`.");
    let help = result.fix.as_ref().map(|fix| format!("{fix} {explain}")).unwrap_or(explain);
    let configuration = ReportingConfiguration::builder().level(ReportingConfigurationLevel::Error.to_string()).build();
    let tags = vec!["security".to_owned(), result.escape_path.to_string()];
    let properties = bag([("precision", json!("very-high")), ("security-severity", json!(score(result.severity)))]);
    ReportingDescriptor::builder()
        .id(probe.clone())
        .short_description(MultiformatMessageString::from(&short))
        .full_description(MultiformatMessageString::from(&full))
        .help(MultiformatMessageString::from(&plain(&help)))
        .default_configuration(configuration)
        .properties(PropertyBag { tags: Some(tags), ..properties })
        .build()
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

fn result(report: &Report, found: &CheckResult, advice: &[String], rules: &[ReportingDescriptor]) -> SarifResult {
    let headline = summary::headline(&[found]);
    let mut lines = vec![headline.as_str()];
    lines.extend(advice.iter().map(String::as_str));
    let level = if found.status == Status::Fail { ResultLevel::Error } else { ResultLevel::Warning };
    let properties =
        [("decision", json!(found.decision)), ("status", json!(found.status)), ("evidence", json!(found.evidence))];
    let mut result = SarifResult::builder()
        .rule_id(found.probe.clone())
        .level(level)
        .message(message(&lines))
        .locations(vec![location(report, found)])
        .partial_fingerprints(fingerprints(found))
        .properties(bag(properties))
        .build();
    result.rule_index = rules.iter().position(|rule| rule.id == found.probe).map(|index| index as i64);
    result
}

/// Made from the claim, which outlives edits that move its line.
fn fingerprints(found: &CheckResult) -> BTreeMap<String, String> {
    let whole = digest(found.claim().as_bytes());
    let short = &whole["sha256:".len()..][..16];
    BTreeMap::from([("primaryLocationLineHash".to_owned(), format!("{short}:1"))])
}

fn location(report: &Report, found: &CheckResult) -> Location {
    // Code scanning refuses a result without a location, so a preset that is the whole spec stands in for a file.
    let (file, line, column, length) = match place::of(report, found) {
        Some(place) => (place.file, place.line, place.column, place.length),
        None => (report.name.clone(), 1, 1, 1),
    };
    let region = Region::builder()
        .start_line(line as i64)
        .start_column(column as i64)
        .end_line(line as i64)
        .end_column((column + length) as i64)
        .build();
    let artifact = ArtifactLocation::builder().uri(uri(&file)).build();
    let physical = PhysicalLocation::builder().artifact_location(artifact).region(region).build();
    Location::builder().physical_location(physical).build()
}

fn uri(file: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encoded = |byte: u8| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    let path: String = file.bytes().map(encoded).collect();
    if path.starts_with('/') { format!("file://{path}") } else { path }
}
