//! How much memory, and how many tables and instances, a probe may have.

use wasmtime::{ResourceLimiter, Result};

use crate::limits::MEMORY_BYTES;

const TABLE_ELEMENTS: usize = 100_000;

#[derive(Debug, thiserror::Error)]
#[error("the probe needed more memory than the limit of {} MiB", MEMORY_BYTES >> 20)]
pub(crate) struct OutOfMemory;

/// A failure to grow stops the probe, which could otherwise go on as if nothing had happened.
#[derive(Default)]
pub(crate) struct Allowance;

impl ResourceLimiter for Allowance {
    fn memory_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        if desired > MEMORY_BYTES { Err(OutOfMemory.into()) } else { Ok(true) }
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> Result<()> {
        Err(error)
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        wasmtime::ensure!(desired <= TABLE_ELEMENTS, "a table grew past the limit of {TABLE_ELEMENTS} elements");
        Ok(true)
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> Result<()> {
        Err(error)
    }

    fn instances(&self) -> usize {
        32
    }

    fn tables(&self) -> usize {
        8
    }

    fn memories(&self) -> usize {
        2
    }
}
