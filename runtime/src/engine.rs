//! Loads components, and runs one of them once.

use std::collections::HashMap;

use boundary_compiler::{Check, Kind};
use boundary_protocol::{Assessment, Task};
use wasmtime::Trap;
use wasmtime::component::{InstancePre, Linker};

use crate::allowance::OutOfMemory;
use crate::bundle::Bundle;
use crate::component::{Instance, instantiate, prepare_compact, prepare_guarded};
use crate::evidence::CheckState;
use crate::imports::{self, Guest};
use crate::precompiled::builtin_component;

pub struct Runtime {
    builtin: InstancePre<Guest>,
    /// The components of other bundles, by the kinds that they serve.
    bundled: HashMap<String, InstancePre<Guest>>,
}

impl Runtime {
    pub fn new() -> Result<Self, String> {
        Self::load().map_err(|error| format!("the probes cannot run here: {error:#}"))
    }

    fn load() -> wasmtime::Result<Self> {
        let component = builtin_component()?;
        let mut linker = Linker::new(component.engine());
        imports::link(&mut linker)?;
        Ok(Self { builtin: linker.instantiate_pre(&component)?, bundled: HashMap::new() })
    }

    /// Compiles a bundle's components, and refuses any that does not fit its manifest.
    pub fn add(&mut self, bundle: &Bundle) -> Result<(), String> {
        for (file, bytes) in &bundle.components {
            let kinds: Vec<&Kind> =
                bundle.shelf.manifest.kinds_with_component().filter(|kind| kind.component == *file).collect();
            let prepared = prepare_guarded(bytes, &kinds).or_else(|_| prepare_compact(bytes, &kinds));
            let prepared = prepared.map_err(|error| refusal(file, &error))?;
            self.bundled.extend(kinds.iter().map(|kind| (kind.id(), prepared.clone())));
        }
        Ok(())
    }

    pub(crate) fn is_bundled(&self, check: &Check) -> bool {
        self.bundled.contains_key(check.runs_as())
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
        let instance =
            spare.take_if(|_| bundled.is_none()).map_or_else(|| instantiate(bundled.unwrap_or(&self.builtin)), Ok);
        let mut instance =
            match instance.and_then(|mut instance| instance.store.set_fuel(state.fuel).map(|()| instance)) {
                Ok(instance) => instance,
                Err(error) => return (state, Err(format!("the probe could not start: {error:#}"))),
            };
        instance.store.data_mut().state = Some(state);
        let assessed = instance.assess.call(&mut instance.store, (task,));
        let mut state = instance.store.data_mut().state.take().expect("only this function takes it");
        state.fuel = instance.store.get_fuel().unwrap_or(0);
        if assessed.is_ok() && bundled.is_none() {
            *spare = Some(instance);
        }
        (state, assessed.map(|(assessment,)| assessment).map_err(|error| crash(&error)))
    }
}

fn refusal(file: &str, error: &wasmtime::Error) -> String {
    match format!("{error:#}") {
        cause if cause.contains("make memory executable") => format!(
            "{file} needs executable memory, which is forbidden here ({cause}). Run boundary outside the sandbox \
             with --via: the worker needs none"
        ),
        cause => format!("{file} does not fit its manifest: {cause}"),
    }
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
