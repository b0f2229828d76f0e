//! The places that one run's report goes to: `--report`, each `--output`, and `--format`.

use std::path::{Path, PathBuf};

use boundary::{Error, Finished, refuse};
use boundary_report::pieces;
use boundary_report::signed::{Evidence, Opened, Signed, Signing};
use boundary_signing::PrivateKey;

use crate::args::{Format, Outputs};
use crate::destination::{self, Destination};
use crate::output::diagnostic::Style;
use crate::output::{Stream, View, github, html, human, junit, markdown, prometheus, sarif, text};

pub struct Outlets<'a> {
    /// Without one, no signed report is made.
    pub key: Option<PrivateKey>,
    pub is_log_safe: bool,
    /// Where a signed report goes, unless to a standard stream.
    report: Option<Destination>,
    outputs: &'a Outputs,
    /// For each `--output`.
    written: Vec<Destination>,
}

impl<'a> Outlets<'a> {
    /// Fills `{run_id}` in. `inputs` are files that must not be overwritten.
    pub fn open(outputs: &'a Outputs, report: Option<&Path>, run_id: &str, inputs: &[&Path]) -> Result<Self, Error> {
        let for_run = |file: &Path| destination::for_run(file, run_id);
        let report = report.filter(|file| *file != Path::new("-")).map(for_run).transpose()?;
        let files = outputs.output.iter().map(|(_, file)| for_run(file)).collect::<Result<Vec<_>, _>>()?;
        destination::check_distinct(report.iter().chain(&files).map(PathBuf::as_path), inputs)?;
        let report = report.as_deref().map(Destination::open).transpose()?;
        let written = files.iter().map(|file| Destination::of_output(file)).collect::<Result<_, _>>()?;
        Ok(Self { key: None, is_log_safe: false, report, outputs, written })
    }

    /// Takes away what an earlier run wrote, which would pass for this run's if this one wrote nothing.
    pub fn vacate(&self) -> Result<(), Error> {
        self.report.iter().chain(&self.written).try_for_each(Destination::vacate)
    }

    /// Writes the report and each `--output`, and prints `--format` to `stream`.
    pub fn publish(&self, finished: &Finished, mut stream: Stream) -> Result<(), Error> {
        let key = self.key.as_ref();
        let (signed, mut written) = match key.map(|key| finished.sign(key)).transpose() {
            Ok(signed) => (signed, Ok(())),
            Err(cause) => (None, Err(cause)),
        };
        let Finished { report, evidence, sources } = finished;
        let mut signing = Signing::Unsigned;
        if let Some((signed, key)) = signed.zip(key) {
            // Only the page says that a signature was verified, so only the page pays for it.
            if self.outputs.wants(Format::Html) {
                let opened = Opened::verify(signed.text().as_bytes(), &[key.public()]);
                signing = opened.map_or_else(|_| Signing::Unverified(vec![key.public().id().into()]), |it| it.signing);
            }
            let reports_stream = if stream == Stream::Stdout { stream } else { Stream::Stderr };
            written = match &self.report {
                // A check can be made again, but an agent's run cannot.
                Some(file) if report.agent.is_some() => write_or_print(file, &signed),
                Some(file) => file.write_by(|out| signed.write_to(out)),
                // A runtime may put a line of one stream in the middle of a line of the other, so all goes to one.
                None if self.is_log_safe => reports_stream.print(&pieces::split(&signed.text())),
                None => {
                    // If the report's one line is on standard output, nothing else goes there.
                    stream = if stream == Stream::Stdout { Stream::Stderr } else { stream };
                    reports_stream.print(&signed.text())
                }
            };
        }
        let view = View { report, evidence: Some(evidence), sources, signing: &signing };
        self.show(&view, stream).and(written)
    }

    /// Prints `--format` to `stream`, and writes each `--output`.
    pub fn show(&self, view: &View<'_>, stream: Stream) -> Result<(), Error> {
        let verbose = self.outputs.verbose;
        let mut shown = stream.print(&render(view, self.outputs.format, stream.style(), verbose));
        for ((format, _), file) in self.outputs.output.iter().zip(&self.written) {
            shown = shown.and(file.write(render(view, *format, Style::PLAIN, verbose).as_bytes()));
        }
        shown
    }
}

fn write_or_print(file: &Destination, signed: &Signed<'_>) -> Result<(), Error> {
    let Err(cause) = file.write_by(|out| signed.write_to(out)) else { return Ok(()) };
    Stream::Stderr.print(&signed.text())?;
    refuse!("{cause}. The signed report is on standard error instead, as one line")
}

fn render(view: &View<'_>, format: Format, style: Style, verbose: bool) -> String {
    match format {
        Format::Human => human::render(view, style, verbose),
        Format::Json => text::json(view.report),
        Format::Sarif => text::json(&sarif::render(view.report, verbose)),
        Format::Junit => junit::render(view.report, verbose),
        Format::Github => github::render(view.report, verbose),
        Format::Markdown => markdown::render(view.report, verbose),
        Format::Html => html::render(view.report, view.signing),
        Format::Prometheus => prometheus::of_report(view.report),
        Format::Transcripts => text::json(&transcripts(view)),
    }
}

/// Each check's task and calls, which the SDK replays in a probe's own tests.
fn transcripts(View { report, evidence, .. }: &View<'_>) -> Vec<serde_json::Value> {
    let Some(Evidence { plan, transcripts }) = evidence else { return Vec::new() };
    let checks = plan.every_check();
    let recording = |result: &boundary_report::CheckResult| {
        let task = checks.get(result.check)?.task(report.vantage());
        Some(serde_json::json!({"task": task, "transcript": transcripts.get(&result.evidence)?}))
    };
    report.results.iter().filter_map(recording).collect()
}
