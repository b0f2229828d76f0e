//! JUnit XML: a violation is a failure, UNKNOWN an error, and a waived check is skipped.
//!
//! quick-junit escapes markup, but would silently drop control characters, so `plain` spells them out first.

use boundary_report::{CheckResult, Report, Status};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite, XmlString};

use super::advice::Advice;
use super::text::plain;
use super::{place, summary};

pub fn render(report: &Report, verbose: bool) -> String {
    let advice = Advice::new(report, verbose);
    let mut document = quick_junit::Report::new(plain(&report.name));
    for (surface, results) in summary::surfaces(report) {
        let mut suite = TestSuite::new(surface);
        if let Some(extent) = report.coverage.get(&results[0].escape_path).and_then(|coverage| coverage.extent) {
            suite.add_property(("coverage", extent.to_string().as_str()));
        }
        suite.add_test_cases(results.into_iter().map(|result| check_case(report, result, advice.of(result))));
        document.add_test_suite(suite);
    }
    let problems = summary::other_problems(report);
    if !problems.is_empty() {
        let mut suite = TestSuite::new("run");
        suite.add_test_cases(problems.iter().map(|problem| problem_case(problem)));
        document.add_test_suite(suite);
    }
    document.to_string().expect("writing text to memory cannot fail")
}

fn check_case(report: &Report, result: &CheckResult, advice: &[String]) -> TestCase {
    let mut case = TestCase::new(plain(&result.claim()), status(result, advice));
    case.set_classname(plain(&result.probe));
    if let Some(place) = place::of(report, result) {
        case.extra.insert(XmlString::from("file"), XmlString::from(plain(&place.file)));
        case.extra.insert(XmlString::from("line"), XmlString::from(place.line.to_string()));
    }
    case
}

fn status(result: &CheckResult, advice: &[String]) -> TestCaseStatus {
    match (result.status, &result.waiver) {
        (Status::Fail | Status::Unknown, _) => {
            let kind = if result.status == Status::Fail { NonSuccessKind::Failure } else { NonSuccessKind::Error };
            let mut status = TestCaseStatus::non_success(kind);
            status.set_type(result.decision.to_string());
            status.set_message(plain(&summary::headline(&[result])));
            status.set_description(plain(&advice.join("; ")));
            status
        }
        (Status::Pass | Status::Waived, None) => TestCaseStatus::success(),
        (Status::Pass | Status::Waived, Some(waiver)) => {
            let mut status = TestCaseStatus::skipped();
            status.set_message(plain(&format!("waived until {}: {}", waiver.until, waiver.reason)));
            status
        }
    }
}

/// A problem of the whole run, which no check reports.
fn problem_case(problem: &str) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_type("UNKNOWN");
    status.set_message(plain(problem));
    let mut case = TestCase::new(plain(problem), status);
    case.set_classname("run");
    case
}
