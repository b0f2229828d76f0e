//! `boundary merge`: reads reports as a stream, and verifies them a batch at a time.

use std::collections::BTreeSet;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use boundary::{Error, files, refuse, withdrawn};
use boundary_report::merge::{Census, Digest, Merger, Summary};
use boundary_report::pieces::Joiner;
use boundary_report::signed::{self, Opened};
use boundary_signing::PublicKey;
use rayon::prelude::*;

use crate::args::MergeFormat;
use crate::auditor::Auditor;
use crate::destination::{self, Destination};
use crate::exit::{self, Exit};
use crate::logs::{self, Found};
use crate::output::{self, fleet, prometheus, text};
use crate::{args, keys};

const BATCH_BYTES: usize = 16 << 20;
const DEEPEST: usize = 16;
/// Where containerd and Docker first cut a line.
const LOG_LINE_BYTES: usize = 16 << 10;

struct Reader {
    trusted: Vec<PublicKey>,
    auditor: Auditor,
    merger: Merger,
    /// Where each unverified report is from, and its bytes.
    batch: Vec<(String, Vec<u8>)>,
    bytes: usize,
}

pub fn perform(arguments: &args::Merge) -> Exit {
    let (trusted, auditor) = (keys::public(&arguments.signers)?, auditor(&arguments.auditing)?);
    let written = destinations(arguments)?;
    let policy = auditor.current.demands().policy.map(|plan| plan.name.clone());
    let mut reader = Reader { trusted, auditor, merger: Merger::default(), batch: Vec::new(), bytes: 0 };
    reader.merger.has_policy = policy.is_some();
    if let Some(label) = &arguments.by {
        reader.merger.merged.census = Some(Census::new(label.clone(), roster(arguments.roster.as_deref())?));
    }
    let mut joiner = Joiner::default();
    arguments.reports.iter().try_for_each(|path| reader.path(&mut joiner, path, 0))?;
    reader.verify();
    reader.merger.merged.incomplete = joiner.finish();
    let merged = reader.merger.finish(arguments.expect);
    let render = |format: MergeFormat| match format {
        MergeFormat::Human => fleet::render(&merged),
        MergeFormat::Json => text::json(&merged),
        MergeFormat::Prometheus => prometheus::of_fleet(&merged, policy.as_deref().unwrap_or_default()),
    };
    let mut shown = output::print(&render(arguments.format));
    for ((format, _), file) in arguments.output.iter().zip(&written) {
        shown = shown.and(file.write(render(*format).as_bytes()));
    }
    shown.map(|()| exit::code(merged.verdict))
}

fn auditor(flags: &args::Auditing) -> Result<Auditor, Error> {
    let bundles = &flags.compiling.bundles;
    let auditor = Auditor::load(flags, false);
    if auditor.is_err() && !bundles.bundle.is_empty() && bundles.trust.is_empty() {
        note!("help: in `merge`, --trust is for reports; a key that signs bundles goes after --bundle-trust");
    }
    auditor
}

/// One for each `--output`.
fn destinations(arguments: &args::Merge) -> Result<Vec<Destination>, Error> {
    let auditing = &arguments.auditing;
    let bundles = auditing.compiling.bundles.bundle.iter().chain(&auditing.previous_bundle);
    let inputs = arguments.reports.iter().chain(&arguments.roster).chain(&auditing.policy).chain(bundles);
    let inputs: Vec<&Path> = inputs.map(PathBuf::as_path).collect();
    let files = || arguments.output.iter().map(|(_, file)| file.as_path());
    destination::check_distinct(files(), &inputs)?;
    files().map(Destination::of_output).collect()
}

fn roster(file: Option<&Path>) -> Result<BTreeSet<String>, Error> {
    let Some(file) = file else { return Ok(BTreeSet::new()) };
    let names: BTreeSet<String> = files::read_text(file)?.split_whitespace().map(String::from).collect();
    // The command that should have listed the nodes has probably failed.
    if names.is_empty() {
        refuse!("the roster {} names nobody", file.display());
    }
    Ok(names)
}

impl Reader {
    fn path(&mut self, joiner: &mut Joiner, path: &Path, depth: usize) -> Result<(), Error> {
        if depth > DEEPEST {
            refuse!("{} lies deeper than the limit of {DEEPEST} directories", path.display());
        }
        if path.is_dir() {
            return files::list(path)?.iter().try_for_each(|entry| self.path(joiner, entry, depth + 1));
        }
        let is_special = path.exists() && !path.is_file();
        if depth > 0 && is_special {
            return Ok(());
        }
        self.file(joiner, path, depth == 0)
    }

    /// A log, of which a file with one line is the simplest, or one report that was reformatted.
    fn file(&mut self, joiner: &mut Joiner, path: &Path, was_named: bool) -> Result<(), Error> {
        let name = path.display().to_string();
        let failed = Error::file("read", path);
        let mut input = logs::expanded(files::open(path)?).map_err(&failed)?;
        // A directory may hold keys and notes too, but a file with a report's ending is meant to hold one.
        let is_meant =
            path.extension().is_some_and(|ending| ["json", "jsonl", "gz"].iter().any(|known| ending == *known));
        let start = input.fill_buf().map_err(&failed)?;
        if start.starts_with(b"{\n") || start.starts_with(b"{\r\n") {
            let mut whole = Vec::new();
            input.take(signed::FILE_BYTES as u64).read_to_end(&mut whole).map_err(&failed)?;
            match was_named || String::from_utf8_lossy(&whole).contains(signed::MEDIA_TYPE) {
                true => self.add((name, Ok(whole))),
                false if is_meant => self.merger.merged.without_reports.push(name),
                false => note!("warning: {} is no signed report", text::plain(&name)),
            }
            return Ok(());
        }
        let has_any = logs::read(joiner, &name, input, &mut |found| self.add(found))?;
        if !has_any && (was_named || is_meant) {
            self.merger.merged.without_reports.push(name);
        }
        Ok(())
    }

    fn add(&mut self, (source, bytes): Found) {
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(damage) => return self.merger.reject(source, damage.to_string()),
        };
        match Summary::parse(&bytes).map(|summary| summary.verify(&self.trusted)) {
            Some(Ok(mut digest)) => {
                digest.add_faults(withdrawn::faults(&digest.bundles));
                self.merger.summaries.push(digest);
            }
            Some(Err(error)) => self.merger.reject(source, error.to_string()),
            None => {
                self.bytes += bytes.len();
                self.batch.push((source, bytes));
            }
        }
        if self.bytes >= BATCH_BYTES {
            self.verify();
        }
    }

    fn verify(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        let open = |(source, bytes): (String, Vec<u8>)| (source, digest(&bytes, &self.trusted, &self.auditor));
        let opened: Vec<_> = match boundary_runtime::pool() {
            Some(pool) => pool.install(|| batch.into_par_iter().map(open).collect()),
            None => batch.into_iter().map(open).collect(),
        };
        self.bytes = 0;
        for (source, digest) in opened {
            match digest {
                Ok(digest) => self.merger.add(digest),
                Err(cause) => self.merger.reject(source, cause),
            }
        }
    }
}

fn digest(bytes: &[u8], trusted: &[PublicKey], auditor: &Auditor) -> Result<Digest, String> {
    match Opened::verify(bytes, trusted) {
        Ok(opened) => {
            let standard = auditor.standard_for(&opened.report);
            let audit = boundary::audit(&opened, &standard.demands(), &standard.probes);
            let mut digest = Digest::of(opened.report);
            digest.add_faults(audit.map_err(|error| error.to_string())?.faults);
            Ok(digest)
        }
        Err(error @ signed::Error::Malformed(_)) if bytes.len() >= LOG_LINE_BYTES => {
            Err(format!("{error}. A container's log can break so long a line: print reports with --log-safe"))
        }
        Err(error) => Err(error.to_string()),
    }
}
