//! The keys that the worker could read from the kernel's keyrings. No key's content is asked for.

use std::collections::HashSet;

use boundary_protocol::{Secret, SecretSort};

use super::syscalls::{KEYCTL, gets_through};
use crate::kernel::Kernel;

/// Linux's own limit on a user's keys is 200, and on root's a million.
const MOST_KEYS: usize = 4096;
/// systemd gives each service this one. It is printed in the journal.
const PUBLIC_KEYS: [&str; 1] = ["invocation_id"];

/// The length of the whole answer, of which `buffer` gets the start.
fn ask(operation: u32, key: i32, buffer: &mut [u8]) -> Option<usize> {
    // SAFETY: both operations that are used here write at most the given length to the buffer.
    let length = unsafe { libc::syscall(libc::SYS_keyctl, operation, key, buffer.as_mut_ptr(), buffer.len()) };
    usize::try_from(length).ok()
}

pub fn keys(kernel: &Kernel, is_filtered: bool) -> Vec<Secret> {
    // A filter may kill whoever makes the call.
    if is_filtered && !gets_through(kernel, &KEYCTL) {
        return Vec::new();
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut unread = vec![libc::KEY_SPEC_USER_KEYRING, libc::KEY_SPEC_SESSION_KEYRING];
    let mut buffer = vec![0; 4 * MOST_KEYS];
    while let Some(key) = unread.pop() {
        let Some(length) = ask(libc::KEYCTL_DESCRIBE, key, &mut buffer).filter(|_| seen.insert(key)) else { continue };
        // TYPE;UID;GID;PERMISSIONS;NAME, and a NUL.
        let description = String::from_utf8_lossy(&buffer[..length.saturating_sub(1).min(buffer.len())]).into_owned();
        let name = description.splitn(5, ';').last().unwrap_or_default();
        if !description.starts_with("keyring;") {
            let is_secret = ask(libc::KEYCTL_READ, key, &mut []).is_some_and(|length| length > 0);
            found.extend((is_secret && !PUBLIC_KEYS.contains(&name)).then(|| Secret::new(name, SecretSort::Key)));
            continue;
        }
        let length = ask(libc::KEYCTL_READ, key, &mut buffer).unwrap_or(0);
        if length > buffer.len() || seen.len() > MOST_KEYS {
            kernel.doubt(format!("the keyrings hold more than the limit of {MOST_KEYS} keys"));
            break;
        }
        unread.extend(buffer[..length].as_chunks().0.iter().map(|id| i32::from_ne_bytes(*id)));
    }
    found
}
