//! `boundary init`.

pub mod draft;
pub mod ordinary;

use std::path::{Path, PathBuf};

use boundary::{DEFAULT_SPEC, Error, Probes, files, refuse};
use boundary_compiler::write::Syntax;

use super::survey;
use crate::args;
use crate::exit::Exit;
use crate::output::text::{count, plain};
use draft::Draft;

const KEEP_IT_SAFE: &str = "Keep it where the agent cannot write it: under --via, the preset checks that.";

pub fn perform(
    file: Option<PathBuf>,
    preset: &str,
    yaml: bool,
    launching: &args::Launching,
    bundles: &args::Bundles,
) -> Exit {
    let probes = bundles.load_for(file.as_deref().unwrap_or(Path::new(DEFAULT_SPEC)))?;
    let preset = full_name(preset, &probes)?;
    let file = file.unwrap_or_else(|| if yaml { "boundary.yaml" } else { DEFAULT_SPEC }.into());
    let name = file.display().to_string();
    let syntax = match Syntax::of_file(&name) {
        _ if name.to_ascii_lowercase().ends_with(".json") => {
            refuse!("a new spec has comments, so it is KDL or YAML; name a .kdl or .yaml file")
        }
        Some(Syntax::Kdl) if yaml => refuse!("--yaml needs a file that does not end in .kdl"),
        named => named.unwrap_or(if yaml { Syntax::Yaml } else { Syntax::Kdl }),
    };
    let denials = survey::bundles_rules(&probes);
    let Some(flag) = launching.flag() else {
        let template = match syntax {
            Syntax::Kdl => include_str!("../../../specs/templates/new.kdl"),
            Syntax::Yaml => include_str!("../../../specs/templates/new.yaml"),
        };
        files::create(&file, (template.replace("PRESET", &preset) + &syntax.blocks(&denials)).as_bytes(), 0o666)?;
        let next = format!("Next, in the sandbox or with --via LAUNCHER: boundary check {name}");
        return super::done(&format!("wrote {name}. {next}\n{KEEP_IT_SAFE}\n"));
    };
    if file.symlink_metadata().is_ok() {
        refuse!("{name} already exists, and is never overwritten");
    }

    let uses = [preset];
    let mut report = survey::look(launching, &probes, &uses, &[], Some(&file))?;
    // The worker may start outside the directory that it can write.
    let workspace = draft::better_workspace(&report).map(|path| ("workspace", path));
    // Another workspace changes what the preset declares.
    if workspace.is_some() {
        report = survey::look(launching, &probes, &uses, workspace.as_slice(), Some(&file))?;
    }
    report.cuts().for_each(|cut| note!("note: {}", plain(cut)));
    let draft = Draft::of(&report);
    let header = syntax.header("my-agent", &uses, workspace.as_slice());
    files::create(&file, draft.text(syntax, &header, denials).as_bytes(), 0o666)?;
    super::done(&account(&draft, &name, &flag))
}

/// As `use` takes it.
fn full_name(preset: &str, probes: &Probes) -> Result<String, Error> {
    let (prefix, bundle, name) = match preset.strip_prefix("bundle:").and_then(|rest| rest.split_once('/')) {
        Some((bundle, name)) => (format!("bundle:{bundle}/"), bundle, name),
        None => ("builtin:".into(), "builtin", preset.trim_start_matches("builtin:")),
    };
    let Some(bundle) = probes.catalog().bundle(bundle) else { refuse!("no bundle named `{bundle}` is loaded") };
    match bundle.policy(name) {
        Some((file, _)) => Ok(prefix + file.rsplit_once('.').map_or(file, |(stem, _)| stem)),
        None => refuse!(
            "there is no preset `{name}`; the presets are: {}",
            bundle.policy_names().collect::<Vec<_>>().join(", ")
        ),
    }
}

fn account(draft: &Draft, file: &str, flag: &str) -> String {
    let offered = draft.rules.iter().filter(|rule| rule.is_offered).count();
    let allowed = draft.rules.iter().filter(|rule| rule.verb == "allow").count();
    let mut out = format!("wrote {file}, with {} to review.\n", count(allowed - offered, "`allow` rule"));
    if offered > 0 {
        line_to!(
            out,
            "The rule for each socket outside the workspace is a comment; enable those that the agent needs."
        );
    }
    if !draft.problems.is_empty() {
        let findings = count(draft.problems.len(), "finding");
        line_to!(out, "{findings} will still stop the agent; the comments at the file's end say what to do.");
    }
    if draft.is_spec_writable {
        line_to!(out, "The worker can write {file}, so the check will fail until you move it or mount it read-only.");
    }
    line_to!(out, "Next: boundary check {file} {flag}");
    out
}
