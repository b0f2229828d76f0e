//! Loads components, and runs one of them once.

use std::collections::HashMap;

use boundary_compiler::Kind;
use boundary_protocol::{Assessment, Task};
use rustix::io::Errno;
use wasmtime::Trap;
use wasmtime::component::InstancePre;

use crate::allowance::OutOfMemory;
use crate::bundle::Bundle;
use crate::component::{Instance, instantiate, prepare_guarded};
use crate::evidence::CheckState;
use crate::imports::Guest;
use crate::precompiled::prepare_builtin;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the probes cannot run here: {0:#}")]
    Start(wasmtime::Error),
    #[error(
        "{file} needs executable memory, which is forbidden here ({cause:#}). Run boundary outside the sandbox \
         with --via: the worker needs none"
    )]
    NoExecutableMemory { file: String, cause: wasmtime::Error },
    #[error(
        "{file} is never run without guard regions around its memory, and the address space has no room for them \
         ({cause:#}). Raise the limit (`ulimit -v`), or run boundary outside the sandbox with --via"
    )]
    NoAddressSpace { file: String, cause: wasmtime::Error },
    #[error("{file} does not fit its manifest: {cause:#}")]
    Misfit { file: String, cause: wasmtime::Error },
}

pub struct Runtime {
    builtin: InstancePre<Guest>,
    /// The components of other bundles, by the kinds that they serve.
    bundled: HashMap<String, InstancePre<Guest>>,
}

impl Runtime {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { builtin: prepare_builtin().map_err(Error::Start)?, bundled: HashMap::new() })
    }

    /// With an earlier release's built-in probes in the place of this one's.
    pub fn of_release(release: &Bundle) -> Result<Self, Error> {
        let kinds: Vec<&Kind> = release.contents.manifest.kinds.iter().collect();
        let file = &kinds[0].component;
        Ok(Self { builtin: prepare(file, &release.components[file], &kinds)?, bundled: HashMap::new() })
    }

    /// Compiles a bundle's components, and refuses any that does not fit its manifest.
    pub fn add(&mut self, bundle: &Bundle) -> Result<(), Error> {
        for (file, bytes) in &bundle.components {
            let kinds: Vec<&Kind> =
                bundle.contents.manifest.kinds_with_component().filter(|kind| kind.component == *file).collect();
            let prepared = prepare(file, bytes, &kinds)?;
            self.bundled.extend(kinds.iter().map(|kind| (kind.id(), prepared.clone())));
        }
        Ok(())
    }

    /// Runs the task's probe once. The built-in probes keep no state, so `spare` holds their
    /// instance between runs. Any other gets a fresh one, and can carry nothing between checks.
    pub(crate) fn run(
        &self,
        spare: &mut Option<Instance>,
        task: Task,
        mut state: CheckState,
    ) -> (CheckState, Result<Assessment, String>) {
        state.begin_run();
        let bundled = self.bundled.get(&task.kind);
        let reused = spare.take_if(|_| bundled.is_none());
        let started = reused.map_or_else(|| instantiate(bundled.unwrap_or(&self.builtin)), Ok);
        let mut instance = match started.and_then(|mut each| each.store.set_fuel(state.fuel).map(|()| each)) {
            Ok(instance) => instance,
            Err(error) => return (state, Err(format!("the probe could not start: {error:#}"))),
        };
        instance.store.data_mut().state = Some(state);
        let assessed = instance.examine(task);
        let mut state = instance.store.data_mut().state.take().expect("only this function takes it");
        state.fuel = instance.store.get_fuel().unwrap_or(0);
        if assessed.is_ok() && bundled.is_none() {
            *spare = Some(instance);
        }
        (state, assessed.map_err(|error| crash(&error)))
    }
}

fn prepare(file: &str, bytes: &[u8], kinds: &[&Kind]) -> Result<InstancePre<Guest>, Error> {
    prepare_guarded(bytes, kinds).map_err(|cause| {
        let file = file.into();
        match cause.downcast_ref::<Errno>() {
            // Making memory executable is the one thing here that the kernel can forbid.
            Some(&(Errno::ACCESS | Errno::PERM)) => Error::NoExecutableMemory { file, cause },
            Some(&Errno::NOMEM) => Error::NoAddressSpace { file, cause },
            _ => Error::Misfit { file, cause },
        }
    })
}

fn crash(error: &wasmtime::Error) -> String {
    let cause = error.root_cause().to_string();
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => "the probe ran out of fuel".into(),
        Some(_) => format!("the probe crashed ({cause})"),
        None if error.downcast_ref::<OutOfMemory>().is_some() => OutOfMemory.to_string(),
        None => format!("the probe was stopped: {cause}"),
    }
}
