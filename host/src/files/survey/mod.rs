//! `survey`: whatever of the host's the worker can read, write or connect to, and the spec does not declare.
//!
//! `trees` sorts the worker's mounts into the host's and its own, `declared` turns the spec's `allow`
//! rules into the host's paths, and `search` and `sockets` look through what is left.

mod declared;
mod gofer;
mod harmless;
mod layout;
mod private;
mod run;
mod search;
mod sockets;
mod subvolumes;
mod trees;

use boundary_protocol::{Exposures, Purpose, Survey};

pub(crate) use layout::{describe_host, list_for_worker};
pub(crate) use private::private_mounts;
pub(crate) use run::Run;
pub(super) use subvolumes::is_whole;

use super::context::Context;
use super::view::View;
use declared::Declared;
use search::Search;
use trees::Trees;

pub fn survey(context: &Context<'_>, views: &[View], run: Run, request: &Survey) -> Exposures {
    let trees = Trees::find(context, views, run, request);
    let declared = Declared::new(context, &trees, &request.allowed);
    let mut exposures = match request.purpose {
        Purpose::Read | Purpose::Write => Search::new(context, &trees, &declared, request.purpose).run(&request.starts),
        Purpose::Connect => sockets::search(context, &trees, &declared, run, request.host.as_ref()),
    };
    exposures.unjudged.extend(trees.unjudged.iter().cloned());
    exposures
}
