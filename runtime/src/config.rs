//! The engine's settings. The build script shares them, since precompiled code loads only under
//! the settings that it was compiled with.

/// For other people's components: wasmtime's own guard regions and Spectre defences stay on.
///
/// Naming the target keeps the code to a baseline CPU.
pub fn guarded(target: &str) -> wasmtime::Result<wasmtime::Config> {
    let mut config = wasmtime::Config::new();
    config.target(target)?.consume_fuel(true).wasm_backtrace_max_frames(None);
    config.generate_address_map(false).native_unwind_info(false);
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    // Copy-on-write needs `memfd_create`, which tight sandboxes forbid.
    config.memory_init_cow(false);
    Ok(config)
}

/// For the built-in probes only, which must run where 4 GiB cannot be reserved for each memory.
/// Every access is checked in code.
pub fn for_target(target: &str) -> wasmtime::Result<wasmtime::Config> {
    let mut config = guarded(target)?;
    config.memory_reservation(16 << 20).memory_reservation_for_growth(16 << 20).memory_guard_size(0);
    config.signals_based_traps(false);
    Ok(config)
}
