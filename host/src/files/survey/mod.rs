//! `survey`: whatever of the host's the worker can read, write or connect to, and the spec does not declare.
//!
//! `trees` sorts the worker's mounts into the host's and its own, `declared` turns the spec's `allow`
//! rules into the host's paths, and `search` and `sockets` look through what is left.

mod declared;
mod harmless;
mod layout;
mod search;
mod sockets;
mod subvolumes;
mod trees;

use boundary_protocol::{Exposures, Layout, Mount, Purpose, Survey};

pub(super) use harmless::is_dotenv;
pub(crate) use layout::{describe_host, list_for_worker};
pub(super) use subvolumes::may_be_hosts_root;
pub(crate) use trees::Run;

use super::context::Context;
use super::views::View;
use crate::kernel::kernel_home;
use declared::Declared;
use harmless::{is_free_to_read, is_kernels};
use search::Search;
use trees::Trees;

pub fn survey(context: &Context<'_>, views: &[View], run: Run, request: &Survey) -> Exposures {
    let trees = Trees::find(context, views, run, request);
    let declared = Declared::new(context, &trees, &request.allowed);
    let mut exposures = match request.purpose {
        Purpose::Read | Purpose::Write => Search::new(context, &trees, &declared, request.purpose).run(&request.starts),
        Purpose::Connect => sockets::search(context, &trees, &declared, run, request.host.as_ref()),
    };
    doubt_undoable_masks(context, &trees, &declared, request.purpose);
    exposures.unjudged.extend(trees.unjudged.iter().cloned());
    exposures
}

/// The searches go by the mounts as they stand.
fn doubt_undoable_masks(context: &Context<'_>, trees: &Trees<'_>, declared: &Declared, purpose: Purpose) {
    for (tree, covered) in &trees.covered {
        for &place in covered {
            let is_free = purpose == Purpose::Read && is_free_to_read(&tree.known_path(place));
            if !is_free && !is_kernels(place) && !declared.covers(tree, place) {
                context.kernel.doubt_if_uncoverable(context.mounts, place);
            }
        }
    }
}

/// The worker's writable mounts that show nothing of the host's. An agent can keep files of its own on those.
pub fn private_mounts(context: &Context<'_>, run: Run, host: Option<Layout>) -> Vec<Mount> {
    let is_guess = host.is_none();
    let request = Survey { purpose: Purpose::Read, allowed: Vec::new(), host, starts: Vec::new() };
    let hosts = Trees::find(context, &[], run, &request).all;
    // A worker that has the host's root may well have the host's /tmp and /run too, and cannot tell.
    if is_guess && hosts.iter().any(|tree| tree.path == "/") {
        return Vec::new();
    }
    let is_private = |mount: &&Mount| {
        let holds_files = kernel_home(&mount.filesystem).is_none() && !is_kernels(&mount.point);
        holds_files && !mount.read_only && hosts.iter().all(|tree| tree.path != mount.point)
    };
    context.mounts.visible().map(|entry| &entry.mount).filter(is_private).cloned().collect()
}
