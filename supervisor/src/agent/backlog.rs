//! The agent's output that the user's side has not taken yet.

use std::collections::VecDeque;

use boundary_host::wire::Kind;

/// Small frames of one stream are joined, up to this size.
const PIECE_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Backlog {
    pieces: VecDeque<(Kind, Vec<u8>)>,
    bytes: usize,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push(&mut self, kind: Kind, bytes: &[u8]) {
        self.bytes += bytes.len();
        match self.pieces.back_mut() {
            _ if bytes.is_empty() => {}
            Some((last, piece)) if *last == kind && piece.len() < PIECE_BYTES => piece.extend_from_slice(bytes),
            _ => self.pieces.push_back((kind, bytes.to_vec())),
        }
    }

    pub fn front(&self) -> Option<(Kind, &[u8])> {
        self.pieces.front().map(|(kind, piece)| (*kind, piece.as_slice()))
    }

    /// Removes the start of the front piece.
    pub fn consume(&mut self, count: usize) {
        let Some((_, piece)) = self.pieces.front_mut() else { return };
        piece.drain(..count);
        self.bytes -= count;
        if piece.is_empty() {
            self.pieces.pop_front();
        }
    }

    pub fn discard(&mut self, stream: Kind) {
        self.pieces.retain(|(kind, _)| *kind != stream);
        self.bytes = self.pieces.iter().map(|(_, piece)| piece.len()).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_keep_their_order_and_a_closed_one_no_longer_counts() {
        let mut backlog = Backlog::default();
        for (kind, text) in [(Kind::Stdout, "ab"), (Kind::Stdout, "c"), (Kind::Stderr, "de"), (Kind::Stdout, "f")] {
            backlog.push(kind, text.as_bytes());
        }
        backlog.consume(1);
        assert_eq!((backlog.front(), backlog.bytes()), (Some((Kind::Stdout, &b"bc"[..])), 5));
        backlog.discard(Kind::Stdout);
        assert_eq!((backlog.front(), backlog.bytes()), (Some((Kind::Stderr, &b"de"[..])), 2));
    }
}
