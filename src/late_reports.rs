//! Signed reports for the runs that a re-check closes.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use boundary_compiler::Catalog;
use boundary_signing::PrivateKey;
use boundary_supervisor::{Heading, Outcome};

use crate::destination::{self, Destination};
use crate::output::{self, text};
use crate::reporting::{self, Origin};

pub struct LateReports<'a> {
    /// As `--report` gives it.
    file: &'a Path,
    key: &'a PrivateKey,
    catalog: &'a Catalog,
    written: RefCell<Vec<PathBuf>>,
}

impl<'a> LateReports<'a> {
    pub fn new(file: &'a Path, key: &'a PrivateKey, catalog: &'a Catalog) -> Self {
        Self { file, key, catalog, written: RefCell::default() }
    }

    pub fn write(&self, heading: Heading, outcome: Outcome) -> Result<(), String> {
        let spec = PathBuf::from(heading.plan.sources.first().map_or("", |source| source.name.as_str()));
        let finished = reporting::finish(Origin::Recover, heading, outcome, Some(self.key), self.catalog);
        let signed = finished.sign(self.key)?;
        let report = &finished.report;
        if self.file == Path::new("-") {
            return output::print(&signed.text());
        }
        let file = destination::for_run(self.file, &report.run_id)?;
        if self.written.borrow().contains(&file) {
            return Err(format!("{} now holds another run's report; put {{run_id}} in --report", file.display()));
        }
        destination::check_distinct([file.as_path()], &[&spec])?;
        Destination::open(&file)?.write_by(|out| signed.write_to(out))?;
        note!("{}", text::plain(&format!("wrote the report of run {} to {}", report.run_id, file.display())));
        self.written.borrow_mut().push(file);
        Ok(())
    }

    /// For `run`: writes it only if that run has a file of its own, and nothing is there yet.
    pub fn fill_gap(&self, heading: Heading, outcome: Outcome) -> Result<(), String> {
        if !destination::is_for_each_run(self.file) || destination::for_run(self.file, &heading.run_id)?.exists() {
            return Ok(());
        }
        self.write(heading, outcome)
    }
}
