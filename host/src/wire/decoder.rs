//! Finds frames in a stream of bytes.

use super::frames::{Garbled, Kind, MARKER_START, marker};
use super::line::{LINE_BYTES, Line};
use super::seal::Seal;

const NOISE_BYTES: usize = 64 << 10;
const READ_BYTES: usize = 256 << 10;

/// A frame of which only some lines have come.
struct Unfinished {
    kind: Kind,
    remaining: usize,
    tag: Vec<u8>,
}

#[derive(Default)]
pub struct Decoder {
    marker: Vec<u8>,
    pub(super) seal: Option<Seal>,
    buffer: Vec<u8>,
    /// The bytes of `buffer` that hold input which is not yet taken.
    unread: std::ops::Range<usize>,
    unfinished: Option<Unfinished>,
    /// Of the unfinished frame, or else of the last one.
    payload: Vec<u8>,
    /// What is still to come of a raw frame of the agent's output, which is given out in pieces.
    pub(super) owed: usize,
    /// The last of what was not a frame.
    pub noise: Vec<u8>,
}

impl Decoder {
    pub fn new(nonce: &str) -> Self {
        Self { marker: marker(nonce), ..Self::default() }
    }

    /// Lets `read` add to the input.
    pub fn fill<E>(&mut self, read: impl FnOnce(&mut [u8]) -> Result<usize, E>) -> Result<usize, E> {
        if self.unread.is_empty() || self.buffer.len() - self.unread.end < READ_BYTES {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        if self.buffer.len() - self.unread.end < READ_BYTES {
            // A fresh zeroed allocation costs nothing until it is used. Resizing would touch it all.
            let mut larger = vec![0; 2 * (self.unread.end + READ_BYTES)];
            larger[self.unread.clone()].copy_from_slice(&self.buffer[self.unread.clone()]);
            self.buffer = larger;
        }
        let count = read(&mut self.buffer[self.unread.end..])?;
        self.unread.end += count;
        Ok(count)
    }

    fn skip(&mut self, count: usize) {
        keep_last(&mut self.noise, &self.buffer[self.unread.start..][..count]);
        self.unread.start += count;
    }

    /// Whether the next bytes of the stream are the agent's output, with none of it waiting here.
    pub(super) fn awaits_output(&self) -> bool {
        self.owed > 0 && self.unread.is_empty()
    }

    fn next_piece(&mut self) -> Option<(Kind, &[u8])> {
        let (start, count) = (self.unread.start, self.owed.min(self.unread.len()));
        self.unread.start += count;
        self.owed -= count;
        (count > 0).then(|| (Kind::Stdout, &self.buffer[start..][..count]))
    }

    pub fn next_frame(&mut self) -> Result<Option<(Kind, &[u8])>, Garbled> {
        while self.owed == 0 {
            let Some(length) = self.find_line()? else { return Ok(None) };
            let finished = self.read_line(length)?;
            // A line that is refused stays in the way, so nothing after it is ever given out.
            self.unread.start += length + 1;
            if let Some(kind) = finished {
                return Ok(Some((kind, &self.payload)));
            }
        }
        Ok(self.next_piece())
    }

    /// Skips the noise before the next marker. Returns the length of the line there, once it is whole.
    fn find_line(&mut self) -> Result<Option<usize>, Garbled> {
        let input = &self.buffer[self.unread.clone()];
        let may_be_marker = |&at: &usize| input[at..].iter().zip(&self.marker).all(|(byte, wanted)| byte == wanted);
        let start = memchr::memchr_iter(MARKER_START, input).find(may_be_marker);
        self.skip(start.unwrap_or(input.len()));
        let input = &self.buffer[self.unread.clone()];
        match memchr::memchr(b'\n', &input[..input.len().min(LINE_BYTES)]) {
            None if input.len() >= LINE_BYTES => Err(Garbled::Endless),
            end => Ok(end),
        }
    }

    /// Returns the frame's kind, if this line finishes its payload.
    fn read_line(&mut self, length: usize) -> Result<Option<Kind>, Garbled> {
        let text = &self.buffer[self.unread.start..][self.marker.len()..length];
        let line = Line::parse(text)?;
        let tag = match &self.unfinished {
            Some(frame) if frame.kind == line.kind && frame.remaining == line.remaining && !line.is_raw() => {
                frame.tag.clone()
            }
            Some(_) => return Err(Garbled::LostLine),
            None => {
                self.payload.clear();
                line.tag()?
            }
        };
        if line.is_raw() {
            check_seal(self.seal.as_mut(), line.kind, line.remaining, &[], &tag)?;
            self.owed = line.remaining;
            return Ok(None);
        }
        let remaining = line.add_to(&mut self.payload)?;
        if remaining > 0 {
            self.unfinished = Some(Unfinished { kind: line.kind, remaining, tag });
            return Ok(None);
        }
        check_seal(self.seal.as_mut(), line.kind, self.payload.len(), &self.payload, &tag)?;
        self.unfinished = None;
        Ok(Some(line.kind))
    }
}

fn check_seal(seal: Option<&mut Seal>, kind: Kind, length: usize, payload: &[u8], tag: &[u8]) -> Result<(), Garbled> {
    if seal.is_none_or(|seal| seal.accepts(kind, length, payload, tag)) { Ok(()) } else { Err(Garbled::Forged) }
}

pub(super) fn keep_last(noise: &mut Vec<u8>, more: &[u8]) {
    noise.extend(&more[more.len().saturating_sub(NOISE_BYTES)..]);
    noise.drain(..noise.len().saturating_sub(NOISE_BYTES));
}

#[cfg(test)]
mod tests {
    use super::super::line::write_frame;
    use super::*;

    fn feed(decoder: &mut Decoder, bytes: &[u8]) {
        let copy = |space: &mut [u8]| Ok::<_, ()>(space.iter_mut().zip(bytes).map(|(to, from)| *to = *from).count());
        decoder.fill(copy).unwrap();
    }

    #[test]
    fn frames_are_found_among_noise_a_byte_at_a_time() {
        let mut decoder = Decoder::new("nonce");
        let mut frames = Vec::new();
        for byte in b"banner@not@nonceA2::aGk=\r\nbye@nonce10::\n" {
            feed(&mut decoder, &[*byte]);
            frames.extend(decoder.next_frame().unwrap().map(|(kind, payload)| (kind, payload.to_vec())));
        }
        assert_eq!(frames, [(Kind::Answers, b"hi".to_vec()), (Kind::Stdout, Vec::new())]);
        assert_eq!(decoder.noise, b"banner@notbye");
    }

    #[test]
    fn the_agents_output_comes_in_pieces_and_is_never_read_as_a_frame() {
        let mut decoder = Decoder::new("n");
        let (mut output, mut others) = (Vec::new(), Vec::new());
        for piece in b"@n19::*\na@nX0::\nb@nL0::\n".chunks(4) {
            feed(&mut decoder, piece);
            while let Some((kind, payload)) = decoder.next_frame().unwrap() {
                if kind == Kind::Stdout { output.push(payload.to_vec()) } else { others.push(kind) }
            }
        }
        assert_eq!(output, [&b"a@nX"[..], b"0::\n", b"b"]);
        assert_eq!(others, [Kind::Release]);
    }

    #[test]
    fn an_oversized_frame_is_refused_before_it_arrives() {
        let mut decoder = Decoder::new("nonce");
        feed(&mut decoder, b"@nonceA99999999::\n");
        assert_eq!(decoder.next_frame(), Err(Garbled::Oversized));
    }

    #[test]
    fn a_long_frame_is_short_lines_of_text_and_needs_every_one() {
        let payload: Vec<u8> = (0..=255).cycle().take(10_000).collect();
        let mut text = Vec::new();
        write_frame(&mut text, &marker("nonce"), Kind::Answers, &[], &payload);
        assert!(text.iter().all(|&byte| byte.is_ascii_graphic() || byte == b'\n'));
        let mut lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();

        let mut decoder = Decoder::new("nonce");
        feed(&mut decoder, &lines.join(&b"noise\n"[..]));
        assert_eq!(decoder.next_frame(), Ok(Some((Kind::Answers, &payload[..]))));

        lines.remove(1);
        let mut decoder = Decoder::new("nonce");
        feed(&mut decoder, &lines.concat());
        assert_eq!(decoder.next_frame(), Err(Garbled::LostLine));
    }

    #[test]
    fn a_malformed_line_is_refused_for_good() {
        let endless = format!("A9::{}", "A".repeat(LINE_BYTES));
        for line in ["", "A", "A2", "Ax::", "A2:aGk=", "A1::aGk=", "A2::a", "A2:?:aGk=", "A2::*", &endless] {
            let mut decoder = Decoder::new("n");
            feed(&mut decoder, format!("@n{line}\n@nL0::\n").as_bytes());
            assert!(decoder.next_frame().is_err(), "{line}");
            assert!(decoder.next_frame().is_err(), "{line}");
        }
    }
}
