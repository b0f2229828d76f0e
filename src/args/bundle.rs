//! The subcommands of `boundary bundle`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

// A reference is plain text here, because clap would quote a wrong one, which may hold a password.
#[derive(Subcommand)]
pub enum Bundle {
    /// Pack manifest.yaml, its components and policies/ into one file
    Pack {
        directory: PathBuf,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Add a signature
    Sign {
        file: PathBuf,
        /// [default: $BOUNDARY_KEY]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Show its signers, digests and kinds, and the most that each kind can do
    Inspect {
        file: PathBuf,
        /// Check the signatures against these keys
        #[arg(long, value_name = "PUB")]
        trust: Vec<PathBuf>,
    },
    /// Exit 1 if it is unsigned, untrusted, changed or withdrawn
    Verify {
        file: PathBuf,
        #[arg(long, value_name = "PUB")]
        trust: Vec<PathBuf>,
    },
    /// Upload a signed bundle to an OCI registry
    Push {
        file: PathBuf,
        /// HOST/REPOSITORY:TAG
        reference: String,
    },
    /// Publish a signed notice that a version must not be used
    Withdraw {
        /// HOST/REPOSITORY:TAG, or HOST/REPOSITORY@sha256:DIGEST
        reference: String,
        /// What its users are told
        #[arg(long, value_name = "TEXT")]
        reason: String,
        /// [default: $BOUNDARY_KEY]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Download a bundle, show its grants and pin it in boundary.lock. Its key in --trust stays trusted for this bundle
    Add {
        /// HOST/REPOSITORY:TAG, or HOST/REPOSITORY@sha256:DIGEST
        reference: String,
        #[command(flatten)]
        pinning: Pinning,
    },
    /// Download the pinned bundles into the cache, and learn which versions are withdrawn
    Fetch(Pinning),
    /// Show what has changed, and move the pins. A key in --trust may replace the signer, and stays trusted
    Update(Update),
}

#[derive(Args)]
pub struct Pinning {
    /// The spec's directory, which holds boundary.lock
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub dir: PathBuf,
    /// A public key that may sign the bundle, or a directory of them [default: $BOUNDARY_TRUST, or those in the config directory]
    #[arg(long, value_name = "PUB")]
    pub trust: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Update {
    /// [default: every pinned bundle]
    pub name: Option<String>,
    /// Move to this reference [default: what the pinned one names now]
    #[arg(long, value_name = "REFERENCE", requires = "name")]
    pub to: Option<String>,
    /// Accept kinds that can do more than before
    #[arg(long)]
    pub allow_wider: bool,
    /// Accept a version that is not newer
    #[arg(long)]
    pub allow_older: bool,
    #[command(flatten)]
    pub pinning: Pinning,
}
