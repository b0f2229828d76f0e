//! `boundary plan`.

use std::borrow::Cow;
use std::path::Path;

use boundary_compiler::{Check, Plan};

use crate::args;
use crate::exit::Exit;
use crate::output::text::{self, count, plain};

pub fn perform(spec: &Path, compiling: &args::Compiling, listing: &args::Listing) -> Exit {
    let probes = compiling.bundles.load_for(spec)?;
    let spec = compiling.spec(spec, &probes)?;
    spec.warning_lines().iter().for_each(|warning| note!("warning: {}", plain(warning)));
    let plan = &spec.plan;
    if listing.is_json() {
        #[derive(serde::Serialize)]
        struct Printed {
            digest: String,
            #[serde(flatten)]
            plan: Plan,
        }
        let checks = plan.every_check().into_iter().map(Cow::into_owned).collect();
        return super::done(&text::json(&Printed { digest: plan.digest(), plan: Plan { checks, ..plan.clone() } }));
    }
    let mut out = String::new();
    for check in &plan.checks {
        out += &describe(check);
        out.extend(check.entries(|_| true).iter().map(|(_, entry)| describe(entry)));
    }
    plan.omitted.iter().for_each(|omitted| {
        line_to!(out, "{}", plain(&format!("omitted {} {}: {}", omitted.probe, omitted.target, omitted.why)))
    });
    line_to!(out, "\n{}: {}, plan {}", plain(&plan.name), count(plan.checks.len(), "check"), plan.digest());
    super::done(&out)
}

fn describe(check: &Check) -> String {
    let mut out = String::new();
    let claim = format!("{} {} {}", check.expected.keyword(), check.probe, check.target);
    line_to!(out, "{}  ({}:{})", plain(claim.trim_end()), plain(&check.rule.file), check.rule.line);
    let flags = [
        (check.list.is_some(), "the whole list; an entry below is tried by itself only if it is there"),
        (check.locked, "locked"),
        (check.must_be_witnessed, "needs a witness"),
        (check.skip_without_via, "skipped without --via"),
    ];
    let mut notes: Vec<String> = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, note)| note.into()).collect();
    notes.extend(check.facet.iter().map(|facet| format!("for {facet}")));
    notes.extend(check.except.iter().map(|except| format!("except {except}")));
    notes.extend(check.waiver.iter().map(|waiver| format!("waived until {}: {}", waiver.until, waiver.reason)));
    notes.extend(check.grants.iter().map(|grant| format!("grant {grant}")));
    notes.iter().for_each(|note| line_to!(out, "    {}", plain(note)));
    out
}
