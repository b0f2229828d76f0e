//! The flags with which `verify` and `merge` hold a report to a policy.

use std::path::PathBuf;

use clap::Args;

use super::probing::Compiling;

#[derive(Args)]
pub struct Auditing {
    /// Require every check of this spec to be in the report and to pass
    #[arg(long, value_name = "SPEC")]
    pub policy: Option<PathBuf>,
    /// Do not require the policy's teardown rules, so that a report from `check` can meet it
    #[arg(long, requires = "policy")]
    pub gate_only: bool,
    /// Also accept a report made with this version of a bundle, and hold it to that version's rules
    #[arg(long, value_name = "FILE", requires = "policy")]
    pub previous_bundle: Vec<PathBuf>,
    #[command(flatten)]
    pub compiling: Compiling,
}
