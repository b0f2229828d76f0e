//! What `verify` and `merge` hold a report to: the policy, as each accepted version of its bundles has it.

use std::path::Path;

use boundary::{Demands, Error, Probes, Report, Spec, read_bundle};
use boundary_compiler::BundleContents;

use crate::args::Auditing;
use crate::keys;
use crate::output::text;

/// One choice among the versions of the bundles.
pub struct Standard {
    pub probes: Probes,
    /// The bundles that stand in for the current ones of their names.
    pub previous: Vec<BundleContents>,
    policy: Option<Spec>,
    gate_only: bool,
}

impl Standard {
    fn new(flags: &Auditing, probes: Probes, previous: Vec<BundleContents>) -> Result<Self, Error> {
        let policy = flags.policy.as_ref().map(|file| flags.compiling.spec(file, &probes)).transpose()?;
        Ok(Self { probes, previous, policy, gate_only: flags.gate_only })
    }

    pub fn demands(&self) -> Demands<'_> {
        Demands { policy: self.policy.as_ref().map(|spec| &spec.plan), gate_only: self.gate_only, ..Demands::default() }
    }
}

pub struct Auditor {
    pub current: Standard,
    /// Each choice that has a previous version in it.
    others: Vec<Standard>,
}

impl Auditor {
    pub fn load(flags: &Auditing, replays: bool) -> Result<Self, Error> {
        let probes = flags.compiling.bundles.load_for_audit(flags.policy.as_deref(), replays)?;
        let current = Standard::new(flags, probes, Vec::new())?;
        let mut auditor = Self { current, others: Vec::new() };
        flags.previous_bundle.iter().try_for_each(|file| auditor.accept(flags, file))?;
        Ok(auditor)
    }

    fn accept(&mut self, flags: &Auditing, file: &Path) -> Result<(), Error> {
        let packed = read_bundle(file)?;
        let claimed = packed.open_unverified().map_err(Error::bundle(file))?.contents.manifest.name;
        let paths = keys::trust_paths(&flags.compiling.bundles.trust, Some(&claimed));
        let bundle = packed.open(&keys::public(&paths)?).map_err(Error::bundle(file))?;
        let name = &bundle.contents.manifest.name;
        let explain = |_: &Error| note!("with --previous-bundle {}:", text::plain(&file.to_string_lossy()));
        let mut added = Vec::new();
        for known in self.others.iter().chain([&self.current]) {
            if known.previous.iter().all(|other| other.manifest.name != *name) {
                let previous = known.previous.iter().chain([&bundle.contents]).cloned().collect();
                let probes = known.probes.replacing(file, &bundle)?;
                added.push(Standard::new(flags, probes, previous).inspect_err(explain)?);
            }
        }
        self.others.extend(added);
        Ok(())
    }

    /// The one with each previous version that made the report, and no other.
    pub fn standard_for(&self, report: &Report) -> &Standard {
        let was_used = |bundle: &BundleContents| report.bundles.iter().any(|used| used.digest == bundle.digests[0]);
        let fitting = self.others.iter().filter(|standard| standard.previous.iter().all(was_used));
        fitting.max_by_key(|standard| standard.previous.len()).unwrap_or(&self.current)
    }
}
