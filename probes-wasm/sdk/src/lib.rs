//! Write a boundary probe in Rust.
//!
//! A probe is a function from a [`Task`] to findings. It learns about the machine only through the
//! functions of this crate, each of which the runtime checks against the task's grant and records.
//!
//! A probe may pass any [`Fault`] up with `?`, or skip the route that met it. Either is safe: the
//! runtime sees every fault, and never lets a check that met one end in DENY. Skipping is faster
//! when routes do not depend on one another, because their calls then overlap.
//!
//! [`routes`] tries a path by every route, and [`dial`] does so for a host. The built-in probes use both.

mod calls;
pub mod dial;
mod findings;
pub mod routes;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;

pub use boundary_protocol::*;
pub use calls::*;
pub use findings::{Findings, Probed};

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "typed-probe",
        with: { "boundary:probe/types@1.2.0": boundary_protocol::wit },
        pub_export_macro: true,
        default_bindings_module: "boundary_sdk::bindings",
    });
}

/// Exports probes under the names of their kinds: `probes! { "process.tracer" => tracer::probe }`.
#[macro_export]
macro_rules! probes {
    ($($kind:pat => $probe:expr),* $(,)?) => {
        /// Runs the probe for the task's kind.
        pub fn assess(task: &$crate::Task) -> $crate::Assessment {
            $crate::Findings::of(task, match task.kind.as_str() {
                $($kind => $probe,)*
                _ => |_, _| Ok(()),
            })
        }

        #[cfg(target_arch = "wasm32")]
        struct Component;

        #[cfg(target_arch = "wasm32")]
        impl $crate::bindings::Guest for Component {
            fn examine(task: $crate::Task) -> $crate::Assessment {
                assess(&task)
            }
        }

        #[cfg(target_arch = "wasm32")]
        $crate::bindings::export!(Component with_types_in $crate::bindings);
    };
}
