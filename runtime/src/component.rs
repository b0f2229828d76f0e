//! Compiles a bundle's component, holds its imports against its manifest, and instantiates it.

use boundary_compiler::Kind;
use boundary_protocol::{Assessment, Call, Task, wit};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, InstancePre, Linker, TypedFunc};
use wasmtime::{Engine, Store};

use crate::imports::{self, Guest};
use crate::limits::MESSAGE_BYTES;
use crate::{config, wasi};

/// One for each thread that runs probes, and one to spare.
const INSTANCES_AT_ONCE: usize = 5;

pub(crate) struct Instance {
    pub store: Store<Guest>,
    export: Export,
}

enum Export {
    Examine(TypedFunc<(Task,), (Assessment,)>),
    Assess(TypedFunc<(Task,), (wit::Assessment,)>),
}

impl Instance {
    pub fn examine(&mut self, task: Task) -> wasmtime::Result<Assessment> {
        Ok(match self.export {
            Export::Examine(examine) => examine.call(&mut self.store, (task,))?.0,
            Export::Assess(assess) => assess.call(&mut self.store, (task,))?.0.into(),
        })
    }
}

/// With guard regions and Spectre defences. Fails where the address space has no room for them.
pub fn prepare_guarded(bytes: &[u8], kinds: &[&Kind]) -> wasmtime::Result<InstancePre<Guest>> {
    let prepared = prepare(&Engine::new(&config::guarded(env!("BOUNDARY_TARGET"))?)?, bytes, kinds)?;
    let held: wasmtime::Result<Vec<Instance>> = (0..INSTANCES_AT_ONCE).map(|_| instantiate(&prepared)).collect();
    held.map(|_| prepared)
}

fn prepare(engine: &Engine, bytes: &[u8], kinds: &[&Kind]) -> wasmtime::Result<InstancePre<Guest>> {
    wasmtime::ensure!(!bytes.starts_with(b"\0asm\x01"), "it is a core module; wrap it with `cargo xtask component`");
    wasmtime::ensure!(bytes.starts_with(b"\0asm"), "it is not a WASM component, and precompiled code is never loaded");
    let component = Component::from_binary(engine, bytes)?;
    for (name, import) in component.component_type().imports(engine) {
        match (import.ty, name.split_once('/').map(|(package, _)| package)) {
            (ComponentItem::Type(_), _)
            | (_, Some("wasi:cli" | "wasi:clocks" | "wasi:filesystem" | "wasi:io" | "wasi:random" | "wasi:sockets")) => {
            }
            (ComponentItem::ComponentInstance(interface), Some("boundary:probe")) => {
                crate::bundle::check_wit_version(name.rsplit('@').next().unwrap_or_default())?;
                for (function, _) in
                    interface.exports(engine).filter(|(_, item)| matches!(item.ty, ComponentItem::ComponentFunc(_)))
                {
                    let is_granted = kinds
                        .iter()
                        .flat_map(|kind| kind.authority())
                        .any(|(verb, _)| Call::verbs_for(function).contains(&verb.name()));
                    wasmtime::ensure!(is_granted, "it imports `{function}`, which none of its kinds has a grant for");
                }
            }
            _ => wasmtime::bail!("it imports `{name}`, which is neither boundary's nor WASI's"),
        }
    }
    let mut linker = Linker::new(engine);
    imports::link(&mut linker)?;
    wasi::link(&mut linker)?;
    let prepared = linker.instantiate_pre(&component)?;
    instantiate(&prepared).map(|_| prepared)
}

pub fn instantiate(prepared: &InstancePre<Guest>) -> wasmtime::Result<Instance> {
    let mut store = Store::new(prepared.engine(), Guest::default());
    store.limiter(|guest| &mut guest.limits);
    store.set_hostcall_fuel(MESSAGE_BYTES);
    store.set_fuel(crate::limits::FUEL / 100)?;
    let instance = prepared.instantiate(&mut store)?;
    let examine = instance.get_typed_func(&mut store, "examine").map(Export::Examine);
    let export = examine.or_else(|_| instance.get_typed_func(&mut store, "assess").map(Export::Assess));
    let export = export.map_err(|error| error.context("it exports neither the WIT's `assess` nor its `examine`"))?;
    Ok(Instance { store, export })
}
