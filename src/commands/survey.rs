//! `boundary survey`.

use boundary_compiler::{Phase, Surface};
use boundary_report::Status;

use crate::args::{Bundles, Launching, SurveyFormat};
use crate::exit::{Exit, UNKNOWN};
use crate::output::{self, Stream, survey};
use crate::probing;

pub fn perform(launching: &Launching, format: SurveyFormat, bundles: &Bundles) -> Exit {
    // With nothing allowed, whatever the worker can reach is a finding.
    let surfaces = Surface::ALL.iter().filter(|surface| surface.phase() == Phase::Gate);
    let presets: Vec<String> = surfaces.map(|surface| format!("builtin:{}", surface.name())).collect();
    let probes = bundles.load()?;
    let gate = probing::survey_gate(launching, &probes, &presets, &[])?;
    let report = probing::with_progress(gate, |gate| gate.check())?.report;
    output::print(&match format {
        SurveyFormat::Human => survey::human(&report, Stream::Stdout.style()),
        SurveyFormat::Json => survey::json(&report),
        SurveyFormat::Html => survey::html(&report),
    })?;
    report.cuts().for_each(|cut| note!("note: {}", output::text::plain(cut)));
    Ok(if report.results.iter().any(|result| result.status == Status::Unknown) { UNKNOWN } else { 0 })
}
