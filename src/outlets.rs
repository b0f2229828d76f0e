//! The places that one run's report goes to: `--report`, each `--output`, and `--format`.

use std::path::{Path, PathBuf};

use boundary_compiler::Source;
use boundary_report::pieces;
use boundary_report::signed::{Opened, Signed, Signing};
use boundary_signing::PrivateKey;

use crate::args::{Format, Outputs};
use crate::destination::{self, Destination};
use crate::output::{Publisher, Stream, View};
use crate::reporting::Finished;

pub struct Outlets {
    /// Where a signed report goes, unless to a standard stream.
    report: Option<Destination>,
    is_log_safe: bool,
    publisher: Publisher,
}

impl Outlets {
    /// `inputs` are files that must not be overwritten.
    pub fn open(
        report: Option<&Path>,
        is_log_safe: bool,
        outputs: &Outputs,
        run_id: &str,
        inputs: &[&Path],
    ) -> Result<Self, String> {
        let report = report.filter(|file| *file != Path::new("-"));
        let report: Option<PathBuf> = report.map(|file| destination::for_run(file, run_id)).transpose()?;
        let outputs = outputs.for_run(run_id)?;
        destination::check_distinct(report.as_deref().into_iter().chain(outputs.files()), inputs)?;
        Ok(Self {
            report: report.as_deref().map(Destination::open).transpose()?,
            is_log_safe,
            publisher: outputs.open()?,
        })
    }

    /// Takes away what an earlier run wrote, which would pass for this run's if this one wrote nothing.
    pub fn vacate(&self) -> Result<(), String> {
        self.report.iter().chain(self.publisher.destinations()).try_for_each(Destination::vacate)
    }

    /// Writes the report signed with `key` and each `--output`, and prints `--format` to `stream`.
    pub fn publish(
        &self,
        finished: &Finished,
        key: Option<&PrivateKey>,
        sources: &[Source],
        mut stream: Stream,
    ) -> Result<(), String> {
        let (signed, mut written) = match key.map(|key| finished.sign(key)).transpose() {
            Ok(signed) => (signed, Ok(())),
            Err(cause) => (None, Err(cause)),
        };
        let Finished { report, evidence } = finished;
        let mut signing = Signing::Unsigned;
        if let Some((signed, key)) = signed.zip(key) {
            // Only the page says that a signature was verified, so only the page pays for it.
            if self.publisher.wants(Format::Html) {
                let opened = Opened::verify(signed.text().as_bytes(), &[key.public()]);
                signing =
                    opened.map_or_else(|_| Signing::Unverified(vec![key.public().id().into()]), |it| it.signing());
            }
            written = match &self.report {
                // A check can be made again, but an agent's run cannot.
                Some(file) if report.agent.is_some() => write_or_print(file, &signed),
                Some(file) => file.write_by(|out| signed.write_to(out)),
                // A runtime may put a line of one stream in the middle of a line of the other, so all goes to one.
                None if self.is_log_safe => {
                    let log = if matches!(stream, Stream::Stdout) { stream } else { Stream::Stderr };
                    log.print(&pieces::split(&signed.text()))
                }
                None => stream.take_for_report().print(&signed.text()),
            };
        }
        let view = View { report, evidence: Some(evidence), sources, signing: &signing };
        self.publisher.publish(&view, stream).and(written)
    }
}

fn write_or_print(file: &Destination, signed: &Signed<'_>) -> Result<(), String> {
    let Err(cause) = file.write_by(|out| signed.write_to(out)) else { return Ok(()) };
    Stream::Stderr.print(&signed.text())?;
    Err(format!("{cause}. The signed report is on standard error instead, as one line"))
}
