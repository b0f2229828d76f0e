//! WASI 0.2 with nothing in it, so that components from ordinary toolchains link.

use std::time::Duration;

use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::{Deterministic, HostWallClock, WasiCtx, WasiCtxView, WasiView};

pub(crate) struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
}

struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl Wasi {
    pub fn new() -> Self {
        let fixed = || Deterministic::new((1..=251).collect());
        let mut builder = WasiCtx::builder();
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).wall_clock(Stopped);
        builder.secure_random(fixed()).insecure_random(fixed()).insecure_random_seed(0).max_random_size(4096);
        let mut table = ResourceTable::new();
        table.set_max_capacity(1024);
        Self { context: builder.build(), table }
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.context, table: &mut self.table }
    }
}

pub(crate) fn link<T: WasiView>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // A timer would let a probe sleep for ever without burning fuel.
    let mut clock = linker.allow_shadowing(true).instance("wasi:clocks/monotonic-clock@0.2.12")?;
    clock.func_wrap("now", |_, (): ()| Ok((0_u64,)))?;
    clock.func_wrap("resolution", |_, (): ()| Ok((1_u64,)))?;
    for timer in ["subscribe-instant", "subscribe-duration"] {
        clock.func_wrap(timer, |_, _: (u64,)| -> wasmtime::Result<(Resource<DynPollable>,)> {
            wasmtime::bail!("it tried to sleep")
        })?;
    }
    Ok(())
}
