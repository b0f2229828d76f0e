//! The built-in probes' native code, which runs where it lies in this binary.
//!
//! Copying it to memory of its own would cost a page fault for every 4 KiB, and needs the right to
//! make memory executable, which tight sandboxes withhold.

use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{CustomCodeMemory, Engine};

use crate::config;
use crate::imports::{self, Guest};

/// The alignment is that of the largest page, which is what wasmtime lays its sections out for.
#[repr(C, align(65536))]
struct Aligned<T>(T);

macro_rules! compiled {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/builtin.cwasm"))
    };
}

// SAFETY: the section is read-only, and these bytes never change.
#[unsafe(link_section = ".text.boundary_probes")]
static CODE: Aligned<[u8; compiled!().len()]> = Aligned(*compiled!());

/// Tells wasmtime that `CODE` is executable already.
struct InPlace;

impl CustomCodeMemory for InPlace {
    fn required_alignment(&self) -> usize {
        1
    }

    fn publish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }

    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}

/// Its engine can run no other component.
pub fn prepare_builtin() -> wasmtime::Result<InstancePre<Guest>> {
    // wasmtime knows code by its address, and panics if it is given the same code twice.
    static LOADED: OnceLock<wasmtime::Result<Component>> = OnceLock::new();
    let component = LOADED.get_or_init(load).as_ref().map_err(|error| wasmtime::format_err!("{error:#}"))?;
    let mut linker = Linker::new(component.engine());
    imports::link(&mut linker)?;
    linker.instantiate_pre(component)
}

fn load() -> wasmtime::Result<Component> {
    let mut config = config::for_target(env!("BOUNDARY_TARGET"))?;
    let engine = Engine::new(config.with_custom_code_memory(Some(Arc::new(InPlace))))?;
    // SAFETY: this is native code, but the build script made it, and it lasts unchanged as long as the process.
    unsafe { Component::deserialize_raw(&engine, NonNull::from(&CODE.0[..])) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn two_runtimes_can_be_alive_at_once() {
        assert!([crate::Runtime::new(), crate::Runtime::new()].iter().all(Result::is_ok));
    }
}
