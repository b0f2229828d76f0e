//! Tells a mount or an interface from an earlier one of the same name. Launchers often remove what
//! the last run left, and then leave their own.

use std::collections::BTreeMap;

use boundary_host::Kernel;
use boundary_protocol::RemainsSort;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Serials {
    /// The numbers rise with each new thing, but only within one boot and one namespace.
    scope: (Option<String>, Option<String>),
    numbers: BTreeMap<String, u64>,
}

impl Serials {
    /// Names for which the kernel gives no number are left out.
    pub fn of<'a>(kernel: &Kernel, sort: Option<RemainsSort>, names: impl Iterator<Item = &'a String>) -> Self {
        let kernel = kernel.setting_refusals_aside("a thing without a serial is still compared by its name");
        match sort {
            Some(RemainsSort::Mount) => {
                let table = kernel.mounts();
                let numbers = names.filter_map(|point| Some((point.clone(), kernel.mount_serial(&table, point)?)));
                Self::within(&kernel, "self/ns/mnt", numbers.collect())
            }
            Some(RemainsSort::Interface) => {
                let indices = kernel.interface_indices().unwrap_or_default();
                let numbers = names.filter_map(|name| Some((name.clone(), u64::from(*indices.get(name)?))));
                Self::within(&kernel, "self/ns/net", numbers.collect())
            }
            Some(RemainsSort::Process | RemainsSort::Socket)
            | Some(RemainsSort::Path | RemainsSort::BrowserProfile | RemainsSort::HostConfig)
            | None => Self::default(),
        }
    }

    fn within(kernel: &Kernel, namespace: &str, numbers: BTreeMap<String, u64>) -> Self {
        let proc = kernel.proc();
        Self { scope: (proc.boot_id(), proc.link(namespace).ok()), numbers }
    }

    pub fn shows_remade(&self, name: &str, before: &Self) -> bool {
        self.scope == before.scope
            && self.numbers.get(name).zip(before.numbers.get(name)).is_some_and(|(now, old)| now > old)
    }
}
