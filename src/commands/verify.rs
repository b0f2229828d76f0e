//! `boundary verify`.

use std::path::{Path, PathBuf};

use boundary::{Audit, Demands, Error, Probes, files};
use boundary_compiler::{Phase, Plan};
use boundary_report::signed::{self, Opened, Signing};

use crate::auditor::Auditor;
use crate::exit::{self, Exit};
use crate::output::{self, summary, text};
use crate::{args, keys, logs};

/// Verifies a report if there are keys. Without any, it only reads it.
pub fn open(file: &Path, keys: &[PathBuf]) -> Result<Opened, Error> {
    let (trusted, bytes) = (keys::public(keys)?, files::read(file, signed::FILE_BYTES)?);
    let read = |bytes: &[u8]| if keys.is_empty() { Opened::unverified(bytes) } else { Opened::verify(bytes, &trusted) };
    let mut opened = read(&bytes);
    if matches!(opened, Err(signed::Error::Malformed(_)))
        && let Some(logged) = logs::only_report(&file.display().to_string(), &bytes)?
    {
        opened = read(&logged);
    }
    let mut opened = opened.map_err(|error| match (&error, keys.is_empty()) {
        (signed::Error::Newer(_), _) | (_, true) => Error::Setup(format!("cannot read {}: {error}", file.display())),
        _ => Error::Unverified(format!("{} does not verify: {error}", file.display())),
    })?;
    if opened.report.kinds.is_empty() {
        opened.report.describe_kinds(Probes::builtin().catalog());
    }
    Ok(opened)
}

pub fn perform(arguments: &args::Verify) -> Exit {
    let (opened, auditor) =
        (open(&arguments.report, &arguments.key)?, Auditor::load(&arguments.auditing, arguments.replay)?);
    let standard = auditor.standard_for(&opened.report);
    let demands = Demands {
        labels: &arguments.label,
        max_age: arguments.max_age,
        replay: arguments.replay,
        strict: arguments.strict,
        ..standard.demands()
    };
    let Audit { faults, waivers } = boundary::audit(&opened, &demands, &standard.probes)?;
    if !faults.is_empty() {
        let listed: String = faults.iter().take(50).map(|fault| format!("\n  {}", text::plain(fault))).collect();
        let number = text::count(faults.len(), "fault");
        return Err(Error::Unverified(format!("the signature holds, but the report is refused ({number}):{listed}")));
    }
    if opened.report.is_key_exposed() {
        note!(
            "warning: the worker could read the signing key, so an agent could have signed this; \
             --strict refuses such a report"
        );
    }
    let report = &opened.report;
    let Signing::Verified(signers) = &opened.signing else { unreachable!("--key is required") };
    let mut out = format!("signed by {}\n", signers.join(", "));
    let run = format!("run {} of {}, {}, {}", report.run_id, report.name, report.mode, report.finished_at);
    line_to!(out, "{}", text::plain(&run));
    for bundle in &standard.previous {
        let version = format!("{} {}", bundle.manifest.name, bundle.manifest.version);
        line_to!(out, "made with a previous bundle: {}", text::plain(&version));
    }
    if let Some(plan) = demands.policy {
        line_to!(out, "policy: {}", describe_policy(plan, demands.gate_only));
    }
    waivers.iter().for_each(|waiver| line_to!(out, "{}", text::plain(waiver)));
    if demands.replay {
        line_to!(out, "replay: {} run again", text::count(report.results.len(), "check"));
    }
    line_to!(out, "verified, verdict: {}{}", report.verdict, summary::waived(report.waived()));
    output::print(&out)?;
    Ok(exit::code(report.verdict))
}

fn describe_policy(policy: &Plan, gate_only: bool) -> String {
    let left_out = policy.checks.iter().filter(|check| gate_only && check.phase == Phase::Teardown).count();
    let compared = text::count(policy.checks.len() - left_out, "check");
    let rest = if left_out == 0 { String::new() } else { format!(", and {left_out} of teardown left out") };
    format!("{compared} of {} compared{rest}", text::plain(&policy.name))
}
