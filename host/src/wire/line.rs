//! One line of a frame: `MARKER KIND REMAINING:TAG:DATA`, without the spaces.
//!
//! `REMAINING` counts the payload's bytes from this line on, so a line that is lost on the way shows.
//! `TAG` and `DATA` are base64. Only a frame's first line has a tag, and only once the channel is sealed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::frames::{FRAME_BYTES, Garbled, Kind};

/// A terminal cuts longer lines, and a pipe may mix a longer write with another's.
pub(super) const LINE_BYTES: usize = 4096;
/// The payload in one line.
const PIECE_BYTES: usize = 2880;
/// In the place of the data: the payload follows the line as it is.
const RAW: &[u8] = b"*";

pub(super) struct Line<'a> {
    pub kind: Kind,
    pub remaining: usize,
    tag: &'a [u8],
    data: &'a [u8],
}

impl<'a> Line<'a> {
    /// `text` is what lies between the marker and the newline.
    pub fn parse(text: &'a [u8]) -> Result<Self, Garbled> {
        // Some platforms end each line with a carriage return.
        let (&kind, rest) = text.trim_ascii_end().split_first().ok_or(Garbled::Malformed)?;
        let kind = Kind::from_repr(kind).ok_or(Garbled::UnknownKind)?;
        let mut fields = rest.splitn(3, |&byte| byte == b':');
        let remaining = fields.next().and_then(number).ok_or(Garbled::Malformed)?;
        if remaining > FRAME_BYTES {
            return Err(Garbled::Oversized);
        }
        let tag = fields.next().ok_or(Garbled::Malformed)?;
        let data = fields.next().ok_or(Garbled::Malformed)?;
        Ok(Self { kind, remaining, tag, data })
    }

    pub fn is_raw(&self) -> bool {
        self.kind == Kind::Stdout && self.data == RAW
    }

    pub fn tag(&self) -> Result<Vec<u8>, Garbled> {
        STANDARD.decode(self.tag).map_err(|_| Garbled::Malformed)
    }

    /// Adds this line's piece to the payload. Returns how many bytes later lines must bring.
    pub fn add_to(&self, payload: &mut Vec<u8>) -> Result<usize, Garbled> {
        let before = payload.len();
        STANDARD.decode_vec(self.data, payload).map_err(|_| Garbled::Malformed)?;
        self.remaining.checked_sub(payload.len() - before).ok_or(Garbled::Malformed)
    }
}

fn number(digits: &[u8]) -> Option<usize> {
    std::str::from_utf8(digits).ok()?.parse().ok()
}

pub(super) fn write_frame(out: &mut Vec<u8>, marker: &[u8], kind: Kind, mut tag: &[u8], mut payload: &[u8]) {
    loop {
        write_head(out, marker, kind, payload.len(), tag);
        let (piece, rest) = payload.split_at(payload.len().min(PIECE_BYTES));
        out.extend_from_slice(STANDARD.encode(piece).as_bytes());
        out.push(b'\n');
        if rest.is_empty() {
            return;
        }
        payload = rest;
        tag = &[];
    }
}

/// The line that comes before `length` bytes of the agent's output, as they are.
pub(super) fn write_raw_head(out: &mut Vec<u8>, marker: &[u8], tag: &[u8], length: usize) {
    write_head(out, marker, Kind::Stdout, length, tag);
    out.extend_from_slice(RAW);
    out.push(b'\n');
}

fn write_head(out: &mut Vec<u8>, marker: &[u8], kind: Kind, remaining: usize, tag: &[u8]) {
    out.extend_from_slice(marker);
    out.push(kind as u8);
    out.extend_from_slice(format!("{remaining}:{}:", STANDARD.encode(tag)).as_bytes());
}
