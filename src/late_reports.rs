//! Signed reports for the runs that a re-check closes.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use boundary::{Error, Finished, refuse};
use boundary_signing::PrivateKey;

use crate::destination::{self, Destination};
use crate::output::{self, text};

pub struct LateReports<'a> {
    /// As `--report` gives it.
    file: &'a Path,
    key: &'a PrivateKey,
    written: RefCell<Vec<PathBuf>>,
}

impl<'a> LateReports<'a> {
    pub fn new(file: &'a Path, key: &'a PrivateKey) -> Self {
        Self { file, key, written: RefCell::default() }
    }

    pub fn write(&self, finished: &Finished) -> Result<(), Error> {
        let spec = PathBuf::from(finished.report.sources.first().map_or("", |source| source.name.as_str()));
        let signed = finished.sign(self.key)?;
        let report = &finished.report;
        if self.file == Path::new("-") {
            return output::print(&signed.text());
        }
        let file = destination::for_run(self.file, &report.run_id)?;
        if self.written.borrow().contains(&file) {
            refuse!("{} now holds another run's report; put {{run_id}} in --report", file.display());
        }
        destination::check_distinct([file.as_path()], &[&spec])?;
        Destination::open(&file)?.write_by(|out| signed.write_to(out))?;
        note!("{}", text::plain(&format!("wrote the report of run {} to {}", report.run_id, file.display())));
        self.written.borrow_mut().push(file);
        Ok(())
    }

    /// For `run`: writes it only if that run has a file of its own, and nothing is there yet.
    pub fn fill_gap(&self, finished: &Finished) -> Result<(), Error> {
        if !destination::is_for_each_run(self.file)
            || destination::for_run(self.file, &finished.report.run_id)?.exists()
        {
            return Ok(());
        }
        self.write(finished)
    }
}
