//! `try-read`: opens a file, or the files in a directory until one of them opens.

use std::time::{Duration, SystemTime};

use boundary_protocol::pattern::Name;
use boundary_protocol::{Access, Action, Attempt, Caveat, FileKind, path};
use rustix::fs::FileType;

use super::agents_own::is_agents_file;
use super::context::Context;
use super::describe;
use super::ownership;
use super::trail::real_path;
use super::walk::Walk;
use crate::kernel::{Miss, Status};

/// Of the files in a directory that do not open, this many are reported.
const MOST_REFUSALS: usize = 8;

pub fn try_read(context: &Context<'_>, access: &Access) -> Vec<Attempt> {
    context.setting_witness_doubts_aside(|context| {
        let top = try_one(context, access, &access.path, &access.name);
        let is_open_directory =
            top.error.is_none() && top.file.as_ref().is_some_and(|file| file.kind == FileKind::Directory);
        let mut attempts = vec![top];
        if access.descend && is_open_directory {
            try_contents(context, access, &mut attempts);
        }
        attempts
    })
}

fn try_contents(context: &Context<'_>, access: &Access, attempts: &mut Vec<Attempt>) {
    let exceptions = context.exceptions(&access.except);
    let ignored: Vec<Name> = access.ignore.iter().map(|name| Name::new(name)).collect();
    let mut walk = Walk::new(context.kernel);
    walk.push(access.path.clone(), ());
    while let Some(directory) = walk.next_directory() {
        for (path, kind) in walk.sorted(&directory) {
            let name = path::rebase(&path, &access.path, &access.name);
            if ignored.iter().any(|ignored| ignored.matches(path::file_name(&path))) || exceptions.contain(&name) {
                continue;
            }
            // The listing's type is that of the entry, not of what is mounted on it or linked from it.
            match context.kernel.status(&path).map(|status| status.kind) {
                Ok(FileType::Directory) => walk.push_entry(path, (), kind),
                Ok(FileType::Socket | FileType::Fifo) => {}
                _ => {
                    let attempt = try_one(context, access, &path, &name);
                    if attempt.succeeds() {
                        return attempts.push(attempt);
                    }
                    // A file that may yet open decides the result, so it must not be crowded out.
                    let is_unsure = |attempt: &Attempt| attempt.caveat == Some(Caveat::OwnDirectory);
                    if attempts.len() <= MOST_REFUSALS || (is_unsure(&attempt) && !attempts.iter().any(is_unsure)) {
                        attempts.push(attempt);
                    }
                }
            }
        }
    }
}

fn try_one(context: &Context<'_>, access: &Access, path: &str, name: &str) -> Attempt {
    let kernel = context.kernel;
    let status = kernel.status(path);
    let tried = kernel.try_reading(path, &status);
    let mut attempt = describe::attempt(path, Action::Open, tried);
    attempt.caveat = match (&status, tried.1) {
        (Ok(status), _) if describe::is_stand_in(context, path, name, status) => Some(Caveat::StandIn),
        (Ok(status), _) if is_passed_over(access, status) => Some(Caveat::PassedOver),
        // An `allow` does not descend, and is met by the agent's own file too.
        (Ok(status), _) if access.descend && is_agents_file(context, path, status) => Some(Caveat::PassedOver),
        (Ok(status), Err(Miss::Refused(_))) if status.kind.is_dir() && kernel.can_search(path) => {
            Some(Caveat::Unlisted)
        }
        (_, Err(Miss::Refused(_))) => ownership::blocks(kernel, path, rustix::fs::Access::READ_OK),
        _ => None,
    };
    // The mount to blame is the one at the end of any link.
    let place = if attempt.succeeds() { real_path(kernel, path) } else { path.to_owned() };
    attempt.file = status.ok().map(|status| describe::file(context, &place, &status));
    attempt
}

fn is_passed_over(access: &Access, status: &Status) -> bool {
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(status.modified.0.max(0) as u64);
    let is_fresh = |seconds: u64| changed.elapsed().unwrap_or_default() <= Duration::from_secs(seconds);
    status.kind.is_file() && ((access.filled && status.size == 0) || access.older_than.is_some_and(is_fresh))
}
