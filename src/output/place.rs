//! Where a rule is in the user's checkout, for the formats that point there.

use boundary::COMMAND_LINE;
use boundary_compiler::Location;
use boundary_report::{CheckResult, Report};

/// A preset's rule is shown on the `use` that brought it in. With a preset for a spec, there is no file to point at.
/// The file is relative to the checkout, if it lies there.
pub fn of(report: &Report, result: &CheckResult) -> Option<Location> {
    let rule = &result.rule;
    if rule.is_users() {
        return Some(Location { file: relative(&rule.file), length: rule.length.max(1), ..rule.clone() });
    }
    let spec = report.sources.first().filter(|spec| spec.name != COMMAND_LINE)?;
    let used_at = report.sources.iter().find(|source| source.name == rule.file).and_then(|source| source.used_at);
    Some(Location { file: relative(&spec.name), line: used_at.unwrap_or(1), column: 1, length: 1, span: None })
}

/// `FILE:LINE`, or else the name of the preset.
pub fn in_words(report: &Report, result: &CheckResult) -> String {
    of(report, result).map_or_else(|| result.rule.file.clone(), |place| format!("{}:{}", place.file, place.line))
}

/// The checkout is taken to be the working directory.
fn relative(file: &str) -> String {
    let inside = std::env::current_dir()
        .ok()
        .and_then(|here| Some(std::path::Path::new(file).strip_prefix(here).ok()?.display().to_string()));
    inside.unwrap_or_else(|| file.trim_start_matches("./").into())
}
