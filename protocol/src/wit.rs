//! The WIT's types, under the WIT's names.

#[cfg(feature = "wasmtime")]
use wasmtime::component::{ComponentType, Lift, Lower};

include!(concat!(env!("OUT_DIR"), "/types.rs"));
