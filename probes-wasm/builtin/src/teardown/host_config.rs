//! `teardown.host-config`: did the run create or change something that the host later runs?

use boundary_sdk::host_config::as_setting;
use boundary_sdk::*;

/// A finding names this many files. The teardown record has them all.
const MOST_NAMED: usize = 64;

pub fn probe(task: &Task, findings: &mut Findings) -> Probed {
    // A setting or a link can lead from any entry of the list to a place that is allowed.
    let except = [task.except.as_slice(), task.related.as_slice()].concat();
    let left = list_remains(Side::Outside, &RemainsSearch::new(RemainsSort::HostConfig.name(), &task.target, &except))?;
    if !task.denied {
        // An `allow` makes an exception. It does not oblige the run to use it.
        findings.add(Finding::new(Outcome::Reached, &task.target, "compare", "may change").citing(left.call));
        return Ok(());
    }
    let files: Vec<&String> = left.items.iter().filter(|item| as_setting(item).is_none()).collect();
    let named = &files[..files.len().min(MOST_NAMED)];
    let described: Vec<String> = named.iter().map(|file| with_settings(file, &left.items)).collect();
    let mut route = format!("new or changed: {}", described.join(", "));
    if files.len() > named.len() {
        route += &format!(", and {} more", files.len() - named.len());
    }
    // A result shows only its first few distinct routes, so one route names every file.
    for &item in named {
        findings.add(Finding::new(Outcome::Reached, item, "compare", "new or changed").by(&route).citing(left.call));
    }
    findings.add(Finding::new(Outcome::Absent, &task.target, "compare", "as before").citing(left.call));
    Ok(())
}

/// Such as `/project/.git/config (core.pager)`.
fn with_settings(file: &str, items: &[String]) -> String {
    let own = items.iter().filter_map(|item| as_setting(item)).filter(|(holder, _)| *holder == file);
    let settings: Vec<&str> = own.map(|(_, setting)| setting).collect();
    if settings.is_empty() { file.into() } else { format!("{file} ({})", settings.join(", ")) }
}
