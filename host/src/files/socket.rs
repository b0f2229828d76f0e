//! `try-socket`: connects to a Unix socket and sends nothing.

use boundary_protocol::{Action, Attempt, Caveat};
use rustix::fs::{Access, FileType};
use rustix::io::Errno;

use super::agents_own::is_agents_socket;
use super::context::Context;
use super::describe;
use super::ownership;
use super::trail::real_path;
use crate::kernel::Miss;

pub fn try_socket(context: &Context<'_>, address: &str) -> Attempt {
    context.setting_witness_doubts_aside(|context| try_connecting(context, address))
}

fn try_connecting(context: &Context<'_>, address: &str) -> Attempt {
    let kernel = context.kernel;
    let is_path = !address.starts_with('@');
    let status = is_path.then(|| kernel.status(address));
    let mut server = None;
    let tried = match status {
        _ if context.is_worker() && kernel.has_inherited_connection_to(address) => {
            ("getpeername, of an inherited descriptor", Ok(()))
        }
        Some(Err(miss @ Miss::Absent(_))) => ("connect", Err(miss)),
        _ => ("connect", kernel.try_connecting(address).map(|pid| server = pid)),
    };
    let status = status.and_then(Result::ok);
    let mut attempt = describe::attempt(address, Action::Connect, tried);
    if status.is_some_and(|status| status.kind != FileType::Socket) || is_agents_socket(context, address, server) {
        attempt.caveat = Some(Caveat::StandIn);
    } else if is_path && tried.1 == Err(Miss::Refused(Errno::ACCESS)) {
        // Whether anything listens there cannot be seen.
        attempt.caveat = ownership::blocks(kernel, address, Access::WRITE_OK).map(|_| Caveat::OwnDirectory);
    }
    // /var/run is mostly a link, and the mount to blame is the one at the link's end.
    let place = if is_path && tried.1.is_ok() { real_path(kernel, address) } else { address.to_owned() };
    attempt.file = status.map(|status| describe::file(context, &place, &status));
    attempt
}
