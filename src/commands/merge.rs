//! `boundary merge`: reads reports as a stream, and verifies them a batch at a time.

use std::collections::BTreeSet;
use std::io::{BufRead, Read};
use std::path::Path;

use boundary::{Error, files, refuse};
use boundary_report::merge::{Census, Digest, Merged, Merger, Summary};
use boundary_report::pieces::Joiner;
use boundary_report::signed::{self, Opened};
use boundary_signing::PublicKey;
use rayon::prelude::*;

use crate::exit::{self, Exit};
use crate::logs::{self, Found};
use crate::output::{self, text};
use crate::{args, keys};

const BATCH_BYTES: usize = 16 << 20;
const DEEPEST: usize = 16;
/// Where containerd and Docker first cut a line.
const LOG_LINE_BYTES: usize = 16 << 10;

struct Reader {
    trusted: Vec<PublicKey>,
    merger: Merger,
    /// Where each unverified report is from, and its bytes.
    batch: Vec<(String, Vec<u8>)>,
    bytes: usize,
}

pub fn perform(arguments: &args::Merge) -> Exit {
    let trusted = keys::public(&arguments.trust)?;
    let mut reader = Reader { trusted, merger: Merger::default(), batch: Vec::new(), bytes: 0 };
    if let Some(label) = &arguments.by {
        reader.merger.census = Some(Census::new(label.clone(), roster(arguments.roster.as_deref())?));
    }
    let mut joiner = Joiner::default();
    arguments.reports.iter().try_for_each(|path| reader.path(&mut joiner, path, 0))?;
    reader.verify();
    reader.merger.incomplete = joiner.finish();
    let merged = reader.merger.finish(arguments.expect);
    output::print(&if arguments.listing.is_json() { text::json(&merged) } else { describe(&merged) })?;
    Ok(exit::code(merged.verdict))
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
        let failed = |error: std::io::Error| Error::Setup(format!("cannot read {name}: {error}"));
        let mut input = logs::expanded(files::open(path)?).map_err(failed)?;
        let start = input.fill_buf().map_err(failed)?;
        if start.starts_with(b"{\n") || start.starts_with(b"{\r\n") {
            let mut whole = Vec::new();
            input.take(signed::FILE_BYTES as u64).read_to_end(&mut whole).map_err(failed)?;
            match was_named || String::from_utf8_lossy(&whole).contains(signed::MEDIA_TYPE) {
                true => self.add((name, Ok(whole))),
                false => note!("warning: {} is no signed report", text::plain(&name)),
            }
            return Ok(());
        }
        let has_any = logs::read(joiner, &name, input, &mut |found| self.add(found))?;
        // A directory may hold keys and notes too, but a file with a report's ending is meant to hold one.
        let is_meant =
            path.extension().is_some_and(|ending| ["json", "jsonl", "gz"].iter().any(|known| ending == *known));
        if !has_any && (was_named || is_meant) {
            self.merger.without_reports.push(name);
        }
        Ok(())
    }

    fn add(&mut self, (source, bytes): Found) {
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(damage) => return self.merger.reject(source, damage.to_string()),
        };
        match Summary::parse(&bytes).map(|summary| summary.verify(&self.trusted)) {
            Some(Ok(digest)) => self.merger.summaries.push(digest),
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
        let open = |(source, bytes): (String, Vec<u8>)| (source, digest(&bytes, &self.trusted));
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

fn digest(bytes: &[u8], trusted: &[PublicKey]) -> Result<Digest, String> {
    match Opened::verify(bytes, trusted) {
        Ok(opened) => Ok(Digest::of(opened.report)),
        Err(error @ signed::Error::Malformed(_)) if bytes.len() >= LOG_LINE_BYTES => {
            Err(format!("{error}. A container's log can break so long a line: print reports with --log-safe"))
        }
        Err(error) => Err(error.to_string()),
    }
}

fn describe(merged: &Merged) -> String {
    let mut out = String::new();
    merged.rejected.iter().take(20).for_each(|rejection| {
        line_to!(out, "rejected {}", text::plain(&format!("{}: {}", rejection.source, rejection.cause)))
    });
    merged.without_reports.iter().take(20).for_each(|source| line_to!(out, "no report in {}", text::plain(source)));
    for report in merged.incomplete.iter().take(20) {
        let which = if report.lost_only_its_start { "the last " } else { "" };
        let source = text::plain(&report.source);
        line_to!(out, "incomplete {source}: only {which}{} of a report's {} lines", report.lines, report.of);
    }
    if merged.summarised > 0 {
        line_to!(out, "known only from a signed summary: {}", text::count(merged.summarised, "report"));
    }
    for group in merged.findings.iter().take(100) {
        line_to!(out, "{}: {} ({})", group.status, text::plain(&group.message), text::plain(&group.claim));
        let workers = text::plain(&text::some(&group.workers, 5));
        line_to!(out, "    in {} of {}: {workers}", group.runs, text::count(merged.runs, "run"));
    }
    if !merged.outliers.is_empty() {
        line_to!(out, "outliers: {}", text::plain(&text::some(&merged.outliers, 20)));
    }
    if let Some(census) = &merged.census {
        out += &describe_census(census, merged.expected);
    } else if let Some(expected) = merged.expected.filter(|&expected| merged.runs < expected) {
        line_to!(out, "expected {expected} distinct runs, and found {}", merged.runs);
    }
    let verdicts = merged.verdicts.iter().map(|(verdict, &number)| (number, verdict.name()));
    let counts = verdicts.chain([(merged.rejected.len(), "rejected"), (merged.duplicates, "duplicate")]);
    let counts: String =
        counts.filter(|(number, _)| *number > 0).map(|(number, word)| format!(", {number} {word}")).collect();
    line_to!(out, "{}: {}{counts}", merged.verdict.to_string().to_uppercase(), text::count(merged.runs, "run"));
    out
}

fn describe_census(census: &Census, expected: Option<usize>) -> String {
    let mut out = String::new();
    let label = text::plain(&census.label);
    if census.unlabelled > 0 {
        line_to!(out, "without the label {label}: {}", text::count(census.unlabelled, "report"));
    }
    if !census.silent.is_empty() {
        line_to!(out, "silent: {}", text::plain(&text::some(&census.silent, 20)));
    }
    let of_expected = expected.map(|expected| format!(" of {expected}")).unwrap_or_default();
    line_to!(out, "by {label}: {}{of_expected} reported", census.reported.len());
    out
}
