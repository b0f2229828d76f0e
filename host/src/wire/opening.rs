//! The supervisor's first line.

use std::os::fd::OwnedFd;

use boundary_protocol::hex;
use serde::{Deserialize, Serialize};

use crate::kernel::{FileId, random_bytes};
use crate::session::Session;

/// These fields keep their meaning in every release, so that a mismatch can be reported.
#[derive(Serialize, Deserialize)]
pub struct Hello<S> {
    pub to_worker: String,
    pub from_worker: String,
    pub session: S,
    /// The one from which the supervisor reads.
    pub(crate) pipe: Option<FileId>,
}

impl Hello<Session> {
    pub fn new(session: Session) -> std::io::Result<Self> {
        Ok(Self { to_worker: nonce()?, from_worker: nonce()?, session, pipe: None })
    }
}

pub(super) fn nonce() -> std::io::Result<String> {
    Ok(hex(&random_bytes::<12>()?))
}

/// Names a pipe. Both of its ends give the same name.
// This is no evidence. If it fails, the agent's output only goes the slower way.
#[allow(clippy::disallowed_methods)]
pub(super) fn pipe_of(descriptor: &OwnedFd) -> Option<FileId> {
    let status = rustix::fs::fstat(descriptor).ok()?;
    Some(FileId { device: status.st_dev, inode: status.st_ino })
}

/// The first line, in ASCII.
pub(super) fn hello_line(hello: &Hello<Session>) -> Vec<u8> {
    let json = serde_json::to_string(hello).expect("plain data serialises");
    let mut line = Vec::with_capacity(json.len() + 1);
    // Anything but ASCII lies within a string, where JSON has an escape for it.
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => line.push(byte),
            _ => line.extend(format!("\\u{unit:04x}").bytes()),
        }
    }
    line.push(b'\n');
    line
}
