//! Commands and flags. These are API.

mod bundle;
mod launching;
mod outputs;
mod probing;
mod single;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use boundary::DEFAULT_SPEC;
use boundary_launchers::Tool;
use clap::{Arg, Parser, Subcommand};

pub use bundle::{Bundle, Pinning, Update};
pub use launching::Launching;
pub use outputs::{Format, Listing, MergeFormat, Outputs, SurveyFormat};
pub use probing::{Bundles, Compiling, Probing};
pub use single::{Auditing, Fix, Key, Merge, Recover, Scan, Verify};
use values::{duration, tool};

const AFTER_HELP: &str = "Examples:
  boundary scan                                          show what your agents can reach
  boundary fix --agent claude                            work out settings that close that
  boundary survey --via 'bwrap ...'                      show what the sandbox can reach
  boundary init --via 'bwrap ...'                        write boundary.kdl from that
  boundary check boundary.kdl                            from inside the sandbox
  boundary check boundary.kdl --via 'bwrap ...'          from outside it, with a witness
  boundary check boundary.kdl --agent claude             in an agent's own sandbox
  boundary run boundary.kdl --via 'bwrap ...' -- AGENT   start the agent only if the boundary holds

Exit codes: 0 holds, 1 violated or a bad signature, 2 bad usage, spec or set-up, 3 UNKNOWN.
`run` exits with the agent's code, or 125.";

/// Proves that an AI agent's sandbox is what its owner claims
#[derive(Parser)]
#[command(name = "boundary", version, after_help = AFTER_HELP, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Trace the launcher, the worker, the keeper and teardown on standard error
    #[arg(short = 'v', long, global = true, display_order = 900)]
    pub trace: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what each agent, dev container and Compose service of this project can reach. Needs no spec
    #[command(after_help = "Examples:\n  boundary scan\n  boundary scan --output html=scan.html")]
    Scan(Scan),
    /// Work out the settings that close an agent's findings, prove them with the agent, and print the change
    #[command(
        after_help = "Examples:\n  boundary fix --agent claude\n  boundary fix boundary.kdl --agent codex --write"
    )]
    Fix(Fix),
    /// Show all that a worker can reach. Needs no spec
    #[command(after_help = "Examples:\n  boundary survey --via 'bwrap ...'\n  boundary survey --format json")]
    Survey {
        #[command(flatten)]
        launching: Launching,
        #[arg(long, value_enum, default_value = "human")]
        format: SurveyFormat,
        #[command(flatten)]
        bundles: Bundles,
    },
    /// Try each claim of a spec, and report what holds
    #[command(after_help = "Examples:
  boundary check spec.kdl --format json
  boundary check spec.kdl --via 'docker run --rm -i -v {exe}:{exe}:ro IMAGE' --report report.json")]
    Check {
        #[command(flatten)]
        probing: Probing,
        /// Check again after this long, for ever
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        every: Option<Duration>,
    },
    /// Check, start the agent in that same sandbox, and check what it leaves behind
    #[command(after_help = "Examples:
  boundary run spec.kdl --via 'bwrap ...' --deadline 1h -- my-agent --task fix
  ENTRYPOINT [\"boundary\", \"run\", \"/etc/boundary.kdl\", \"--\", \"my-agent\"]")]
    #[command(mut_arg("attach", hidden), mut_arg("coding_agent", hidden))]
    Run {
        #[command(flatten)]
        probing: Probing,
        /// End the agent after this long: SIGTERM, then SIGKILL
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        deadline: Option<Duration>,
        /// Check again this often, or `never`, and end the agent unless all holds [default with --via: 1m, and only a
        /// violated `deny` ends it]
        #[arg(long, value_name = "DURATION", value_parser = values::every)]
        every: Option<boundary::Every>,
        /// The agent and its arguments
        #[arg(last = true, required = true)]
        agent: Vec<OsString>,
    },
    /// Crash the agent and the supervisor on purpose, and check teardown each time
    #[command(mut_arg("via", |via| via.required_unless_present("devcontainer")), after_help = "Example:\n  boundary drill spec.kdl --via 'bwrap ...'")]
    #[command(mut_arg("attach", hidden), mut_arg("coding_agent", hidden))]
    Drill {
        #[command(flatten)]
        probing: Probing,
        /// How long each run may take to reach its point
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30s")]
        deadline: Duration,
        /// An agent that marks points with `boundary checkpoint` [default: a built-in stand-in]
        #[arg(last = true)]
        agent: Vec<OsString>,
    },
    /// Mark a point for `drill`. Outside a drill it does nothing
    Checkpoint {
        #[arg(value_parser = boundary_supervisor::drill::POINTS)]
        name: String,
    },
    /// Re-check runs that never finished or ended dirty, and close those that are clean
    Recover(Recover),
    /// Print every check and every grant, and run nothing
    Plan {
        #[arg(default_value = DEFAULT_SPEC)]
        spec: PathBuf,
        #[command(flatten)]
        compiling: Compiling,
        #[command(flatten)]
        listing: Listing,
    },
    /// Find mistakes in specs, and what they leave unproven
    Lint {
        #[arg(default_value = DEFAULT_SPEC)]
        specs: Vec<PathBuf>,
        #[command(flatten)]
        compiling: Compiling,
        #[command(flatten)]
        listing: Listing,
    },
    /// Describe a rule kind, a preset or a diagnostic code; with no name, list them
    #[command(after_help = "Examples:\n  boundary explain network.metadata\n  boundary explain builtin:coding-agent")]
    Explain {
        name: Option<String>,
        /// Print the whole reference as Markdown
        #[arg(long, conflicts_with = "name")]
        markdown: bool,
        #[command(flatten)]
        bundles: Bundles,
    },
    /// Write a spec to start from; with --via, one that declares what the sandbox has. Never overwrites
    Init {
        /// [default: boundary.kdl, or boundary.yaml]
        file: Option<PathBuf>,
        /// A preset, or bundle:NAME/POLICY
        #[arg(long, default_value = "coding-agent")]
        preset: String,
        /// Write YAML instead of KDL
        #[arg(long)]
        yaml: bool,
        #[command(flatten)]
        launching: Launching,
        #[command(flatten)]
        bundles: Bundles,
    },
    /// Turn another tool's sandbox settings into a spec
    #[command(after_help = "Examples:
  boundary import claude > ~/claude.kdl    the settings that it would use in this directory
  boundary import srt settings.json")]
    Import {
        #[arg(value_parser = tool(|tool| tool.import.is_some()))]
        tool: &'static Tool,
        /// Its settings, for a tool that is given them as one file
        file: Option<PathBuf>,
    },
    /// Manage signing keys
    #[command(subcommand)]
    Key(Key),
    /// Check a report's signature, and exit by its verdict
    #[command(
        after_help = "Example:\n  boundary verify report.json --key ci.pub --policy central.kdl --max-age 24h --replay"
    )]
    Verify(Verify),
    /// Show what became reachable, unknown or unchecked. Exits 1 if the boundary got weaker
    Diff {
        old: PathBuf,
        new: PathBuf,
        /// Verify both reports with this public key first
        #[arg(long, value_name = "PUB")]
        key: Vec<PathBuf>,
        #[command(flatten)]
        listing: Listing,
        /// List every route, however many there are
        #[arg(long)]
        verbose: bool,
    },
    /// Print waivers for exactly what failed in a report, to append to its spec
    #[command(
        after_help = "Example:\n  boundary waive report.json --until 2030-01-31 --reason 'adopting boundary' >> boundary.kdl"
    )]
    Waive {
        /// A report from --report or --output json=FILE
        report: PathBuf,
        /// The last day of the waivers
        #[arg(long, value_name = "YYYY-MM-DD")]
        until: String,
        /// Why these failures are accepted
        #[arg(long, value_name = "TEXT")]
        reason: String,
        /// Verify the report with this public key first
        #[arg(long, value_name = "PUB")]
        key: Vec<PathBuf>,
    },
    /// Verify many reports, group their findings and name the outliers
    #[command(
        after_help = "Example:\n  kubectl logs -l app=boundary --tail=-1 | boundary merge - --trust fleet.pub --by node --expect 40"
    )]
    Merge(Merge),
    /// Print a report in another format, and exit by its verdict
    Render {
        report: PathBuf,
        /// Verify the report with this public key first
        #[arg(long, value_name = "PUB")]
        key: Vec<PathBuf>,
        #[command(flatten)]
        outputs: Outputs,
    },
    /// Make, publish, review and pin bundles of probes and policies
    #[command(subcommand)]
    Bundle(Bundle),
    /// Print a JSON Schema
    Schema {
        #[arg(value_parser = ["spec", "report"])]
        of: String,
        #[command(flatten)]
        bundles: Bundles,
    },
    /// Copy this binary to DIRECTORY/boundary, as a pod's init container must
    Install { directory: PathBuf },
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    #[command(hide = true)]
    StandIn { arguments: Vec<String> },
}

fn hidden(flag: Arg) -> Arg {
    flag.hide(true)
}
