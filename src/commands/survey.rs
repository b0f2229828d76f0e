//! `boundary survey`.

use std::path::Path;

use boundary::{Error, Gate, Probes, Spec};
use boundary_compiler::write::{Rule, Syntax};
use boundary_compiler::{Phase, Surface, TargetType};
use boundary_report::{Report, Status};

use crate::args::{Bundles, Launching, SurveyFormat};
use crate::exit::{Exit, UNKNOWN};
use crate::output::{self, Stream, survey};
use crate::probing;

pub fn perform(launching: &Launching, format: SurveyFormat, bundles: &Bundles) -> Exit {
    // With nothing allowed, whatever the worker can reach is a finding.
    let surfaces = Surface::ALL.iter().filter(|surface| surface.phase() == Phase::Gate);
    let presets: Vec<String> = surfaces.map(|surface| format!("builtin:{}", surface.name())).collect();
    let report = look(launching, &bundles.load()?, &presets, &[], None)?;
    output::print(&match format {
        SurveyFormat::Human => survey::human(&report, Stream::Stdout.style()),
        SurveyFormat::Json => survey::json(&report),
        SurveyFormat::Html => survey::html(&report),
    })?;
    report.cuts().for_each(|cut| note!("note: {}", output::text::plain(cut)));
    Ok(if report.results.iter().any(|result| result.status == Status::Unknown) { UNKNOWN } else { 0 })
}

/// Checks a spec that is no file: what it uses, its variables, and the bundles' rules. `init` is about to write `file`.
pub fn look(
    launching: &Launching,
    probes: &Probes,
    uses: &[String],
    variables: &[(&str, String)],
    file: Option<&Path>,
) -> Result<Report, Error> {
    let text = Syntax::Kdl.header("survey", uses, variables) + &Syntax::Kdl.blocks(&bundles_rules(probes));
    let mut gate = Gate::new(Spec::from_text("the survey", &text, probes)?, probes, launching.sandbox()?)?;
    gate.other_inputs.extend(file.map(Path::to_path_buf));
    Ok(probing::with_progress(gate, |gate| gate.check())?.report)
}

/// A `deny` of each of the bundles' kinds that needs no target. `survey` and `init` add these to a preset.
pub fn bundles_rules(probes: &Probes) -> Vec<Rule> {
    let kinds = probes.catalog().bundles()[1..].iter().flat_map(|bundle| &bundle.manifest.kinds);
    let standing_alone = kinds.filter(|kind| {
        let has_targets = kind.target == TargetType::None || !kind.defaults.is_empty() || !kind.always.is_empty();
        has_targets && kind.surface.phase() == Phase::Gate && kind.options.values().all(|option| !option.required)
    });
    standing_alone.map(|kind| Rule::new("deny", (kind.surface, &kind.name), Vec::new())).collect()
}
