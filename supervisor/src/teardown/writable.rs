//! The places beside the projects that the worker may write. `deny host-config` watches those too.

use boundary_compiler::{Expected, Plan};
use boundary_host::content::{self, Inventory};
use boundary_host::glob::{self, Step};
use boundary_host::{Kernel, Role, Session};
use boundary_protocol::{path, pattern};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Writable {
    /// The host's path.
    top: String,
    /// The worker's.
    name: String,
    except: Vec<String>,
    pub before: Inventory,
}

impl Writable {
    /// Also returns why the baseline may be incomplete.
    pub fn take(top: String, name: String, except: Vec<String>) -> (Self, Option<String>) {
        let mut writable = Self { top, name, except, before: Inventory::default() };
        let (mut before, mut doubt) = Kernel::run(Role::Teardown, |kernel| writable.look(kernel, None));
        if doubt.is_some() {
            // A place such as `/tmp` holds other users' directories, which were closed before the run too.
            let closed = Kernel::run_setting_doubts_aside("the next look has any other doubt", |kernel| {
                glob::below(kernel, &writable.top, |_, _| Step::Into)
            });
            writable.except.extend(
                closed.into_iter().filter(|(_, miss)| miss.is_refused()).map(|(name, _)| pattern::escape(&name)),
            );
            (before, doubt) = Kernel::run(Role::Teardown, |kernel| writable.look(kernel, None));
        }
        (Self { before, ..writable }, doubt)
    }

    pub fn look(&self, kernel: &Kernel, before: Option<&Inventory>) -> Inventory {
        content::writable_inventory(kernel, &self.top, &self.name, &self.except, before)
    }
}

/// The target of each `allow write`.
pub(super) fn targets(plan: &Plan) -> Vec<String> {
    let writes = plan.checks.iter().filter(|check| check.probe == "filesystem.write");
    writes.filter(|check| check.expected == Expected::Allow).map(|check| check.target.clone()).collect()
}

/// The host's path and the worker's for what `targets` stand for. Without a worker's mounts, the two are the same.
pub(super) fn on_host(targets: &[String], session: &Session, worker: Option<u32>) -> Vec<(String, String)> {
    Kernel::run_setting_doubts_aside("the gate tries each `allow write`, and has the same doubts", |kernel| {
        let roots = session.roots(kernel);
        let mut expanded: Vec<String> = targets.iter().flat_map(|target| roots.expand(kernel, target)).collect();
        // `~` stands for the worker's home too, which a container names in its own way.
        if let Some(home) = worker.and_then(|worker| home_of(kernel, worker)) {
            expanded.extend(
                targets
                    .iter()
                    .filter_map(|target| Some(path::join(&pattern::escape(&home), path::below(target, "~")?))),
            );
        }
        let mut found = Vec::new();
        for target in expanded {
            let mut names = if pattern::is_glob(&target) { glob::matches(kernel, &target, &[]) } else { Vec::new() };
            names.push(pattern::unescape(&target).into_owned());
            for name in names {
                let shared = worker.and_then(|worker| content::shared_at(kernel, worker, &name));
                found.extend(shared.unwrap_or_else(|| vec![(name.clone(), name)]));
            }
        }
        found.retain(|(top, _)| ["/dev", "/proc", "/sys"].iter().all(|own| path::below(top, own).is_none()));
        found.sort_unstable();
        found.dedup();
        found
    })
}

fn home_of(kernel: &Kernel, worker: u32) -> Option<String> {
    let variables = kernel.proc().text(&format!("{worker}/environ")).ok()?;
    let home = variables.split('\0').find_map(|variable| variable.strip_prefix("HOME="))?;
    home.starts_with('/').then(|| home.to_owned())
}
