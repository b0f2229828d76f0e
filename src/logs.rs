//! Finds signed reports in containers' logs, whatever the runtime or a collector has put around them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use boundary::{Error, refuse};
use boundary_report::merge::Summary;
use boundary_report::pieces::{Damaged, Joiner, Piece};
use boundary_report::signed;
use flate2::bufread::MultiGzDecoder;

use crate::output::text;

const GZIP: &[u8] = b"\x1f\x8b";

/// Where a report is from, and its unverified bytes.
pub type Found = (String, Result<Vec<u8>, Damaged>);

/// Expands gzip, in which the kubelet and Docker keep rotated logs.
pub fn expanded<'a>(input: impl Read + 'a) -> std::io::Result<Box<dyn BufRead + 'a>> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    if input.fill_buf()?.starts_with(GZIP) {
        return Ok(Box::new(BufReader::new(MultiGzDecoder::new(input))));
    }
    Ok(Box::new(input))
}

/// Returns whether the log holds any part of a report. One joiner serves all files, since rotation can leave a
/// report's lines in two of them.
pub fn read(
    joiner: &mut Joiner,
    name: &str,
    mut input: impl BufRead,
    found: &mut dyn FnMut(Found),
) -> Result<bool, Error> {
    // What the container has printed of its current line, by stream: their records alternate freely.
    let mut unfinished: BTreeMap<String, String> = BTreeMap::new();
    let mut line = Vec::new();
    let mut has_any = false;
    let mut is_text = true;
    let mut source = name.to_owned();
    for number in 1_u64.. {
        line.clear();
        let read = input.by_ref().take(signed::FILE_BYTES as u64).read_until(b'\n', &mut line);
        if read.map_err(Error::because(format!("cannot read {name}")))? == 0 {
            break;
        }
        source = format!("{name}:{number}");
        is_text &= std::str::from_utf8(&line).is_ok();
        let record = Record::parse(&String::from_utf8_lossy(&line));
        let mut printed = unfinished.remove(&record.stream).unwrap_or_default();
        if printed.len() + line.len() >= signed::FILE_BYTES {
            refuse!("{source} is longer than the limit of {} MiB", signed::FILE_BYTES >> 20);
        }
        printed.push_str(record.text.trim_end_matches(['\r', '\n']));
        if record.is_partial {
            unfinished.insert(record.stream, printed);
        } else {
            has_any |= take(joiner, &printed, &source, found);
        }
    }
    for printed in unfinished.values() {
        has_any |= take(joiner, printed, &source, found);
    }
    if !has_any && !is_text {
        note!("warning: {} is not UTF-8 text", text::plain(name));
    }
    Ok(has_any)
}

fn take(joiner: &mut Joiner, printed: &str, source: &str, found: &mut dyn FnMut(Found)) -> bool {
    if printed.contains("dsseEnvelope") || printed.contains(signed::MEDIA_TYPE) {
        let start = printed.find("{\"mediaType\"").or(printed.find('{')).unwrap_or(0);
        found((source.to_owned(), Ok(printed.as_bytes()[start..].to_vec())));
        return true;
    }
    let Some(piece) = Piece::find(printed) else { return false };
    if let Some(signed) = joiner.add(&piece, source) {
        found((source.to_owned(), signed));
    }
    true
}

/// The report in a log that was written with `--log-safe`. Nothing if this is no such log.
pub fn only_report(name: &str, bytes: &[u8]) -> Result<Option<Vec<u8>>, Error> {
    if !String::from_utf8_lossy(bytes).lines().any(|line| Piece::find(line).is_some()) {
        return Ok(None);
    }
    let mut joiner = Joiner::default();
    let mut reports: Vec<Result<Vec<u8>, Damaged>> = Vec::new();
    read(&mut joiner, name, bytes, &mut |(_, signed)| reports.push(signed))?;
    reports.retain(|signed| !signed.as_ref().is_ok_and(|signed| Summary::parse(signed).is_some()));
    let incomplete = joiner.finish();
    let number = reports.len() + incomplete.len();
    if number > 1 {
        refuse!("{name} is a log of {number} reports; cut it down to one, or use `boundary merge`");
    }
    if let Some(cut) = incomplete.first() {
        refuse!("{name} holds only {} of a report's {} lines", cut.lines, cut.of);
    }
    let Some(signed) = reports.pop() else { refuse!("{name} holds only summaries, which `boundary merge` reads") };
    signed.map(Some).map_err(Error::because(format!("cannot read the report in {name}")))
}

/// One line of a log file. The CRI's files and Docker's both cut what a container prints into several.
struct Record {
    stream: String,
    text: String,
    is_partial: bool,
}

impl Record {
    fn parse(line: &str) -> Self {
        let plain = || Self { stream: String::new(), text: line.into(), is_partial: false };
        Self::of_docker(line).or_else(|| Self::of_cri(line)).unwrap_or_else(plain)
    }

    fn of_docker(line: &str) -> Option<Self> {
        if !line.starts_with("{\"log\":") {
            return None;
        }
        let record: serde_json::Value = serde_json::from_str(line).ok()?;
        let text = record["log"].as_str()?;
        let stream = record["stream"].as_str().unwrap_or_default();
        Some(Self { stream: stream.into(), text: text.into(), is_partial: !text.ends_with('\n') })
    }

    fn of_cri(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.splitn(4, ' ').collect();
        let &[_time, stream @ ("stdout" | "stderr"), tag @ ("P" | "F"), text] = fields.as_slice() else { return None };
        Some(Self { stream: stream.into(), text: text.into(), is_partial: tag == "P" })
    }
}
