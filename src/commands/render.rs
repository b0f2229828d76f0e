//! `boundary render`.

use std::path::{Path, PathBuf};

use boundary::Error;

use crate::args;
use crate::exit::{self, Exit};
use crate::outlets::Outlets;
use crate::output::{Stream, View};

pub fn perform(file: &Path, keys: &[PathBuf], outputs: &args::Outputs) -> Exit {
    let opened = super::verify::open(file, keys)?;
    let evidence = outputs.wants(args::Format::Transcripts).then(|| opened.evidence()).transpose();
    let evidence = evidence.map_err(|_| Error::Setup("only a signed report holds transcripts".to_owned()))?;
    let view = View { report: &opened.report, evidence: evidence.as_ref(), sources: &[], signing: &opened.signing };
    Outlets::open(outputs, None, &opened.report.run_id, &[file])?.show(&view, Stream::Stdout)?;
    Ok(exit::code(opened.report.verdict))
}
