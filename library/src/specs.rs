//! Reads specs from disk and compiles them.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use boundary_compiler::limits::SPEC_BYTES;
use boundary_compiler::write::Syntax;
use boundary_compiler::{Compilation, Inputs, Loaded, Loader, Plan, Problem, Source};

use crate::error::Error;
use crate::files;
use crate::probes::Probes;

/// The name of the spec that stands for a preset which was named in the place of a file.
pub const COMMAND_LINE: &str = "the command line";
/// A command that is given no spec reads the first of these that is in the working directory.
pub const DEFAULT_SPECS: [&str; 3] = [DEFAULT_SPEC, "boundary.yaml", "boundary.yml"];
pub const DEFAULT_SPEC: &str = "boundary.kdl";

/// A spec that has no error.
pub struct Spec {
    pub plan: Plan,
    /// The texts that the plan and the warnings point into.
    pub sources: Vec<Source>,
    pub warnings: Vec<Problem>,
    pub(crate) identity: PathBuf,
    /// What it was compiled from.
    root: Loaded,
    variables: Vec<(String, String)>,
}

impl Spec {
    /// `file` may also be `builtin:PRESET` or `bundle:NAME/POLICY`.
    pub fn load(file: &Path, variables: &[(String, String)], probes: &Probes) -> Result<Self, Error> {
        let name = file.to_string_lossy();
        let root = if name.starts_with("builtin:") || name.starts_with("bundle:") {
            text(COMMAND_LINE, &Syntax::Kdl.header(&name, &[name.to_string()], &[]))
        } else {
            read(file, file)?
        };
        Ok(Self { identity: Self::identity(file), ..Self::compile(root, None, variables, probes)? })
    }

    /// A spec that is no file. Messages call it `name`.
    pub fn from_text(name: &str, spec: &str, probes: &Probes) -> Result<Self, Error> {
        Self::compile(text(name, spec), None, &[], probes)
    }

    /// The same spec, with a preset's rules too.
    pub(crate) fn using(self, preset: &str, probes: &Probes) -> Result<Self, Error> {
        Ok(Self { identity: self.identity, ..Self::compile(self.root, Some(preset), &self.variables, probes)? })
    }

    /// The same for every way to name one spec. Runs that share it are runs of one spec.
    pub(crate) fn identity(file: &Path) -> PathBuf {
        file.canonicalize().unwrap_or_else(|_| file.into())
    }

    fn compile(root: Loaded, preset: Option<&str>, given: &[(String, String)], probes: &Probes) -> Result<Self, Error> {
        let (name, variables) = (root.name.clone(), given.iter().cloned().collect());
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let inputs = Inputs { catalog: probes.catalog(), loader: &Disk, variables: &variables, today: &now[..10] };
        let Compilation { plan, problems, sources } = boundary_compiler::compile_using(root.clone(), preset, &inputs);
        match plan {
            Some(plan) => {
                Ok(Self { plan, sources, warnings: problems, identity: name.into(), root, variables: given.into() })
            }
            None => Err(Error::Spec { name, problems, sources }),
        }
    }

    /// Each warning on one line.
    pub fn warning_lines(&self) -> Vec<String> {
        let line =
            |problem: &Problem| match problem.labels.first().map(|(span, _)| self.sources[span.source].locate(*span)) {
                Some(at) if at.file != COMMAND_LINE => format!("{}:{}: {}", at.file, at.line, problem.message),
                _ => problem.message.clone(),
            };
        self.warnings.iter().map(line).collect()
    }
}

struct Disk;

impl Loader for Disk {
    fn load(&self, from: &str, path: &str) -> Result<Loaded, String> {
        let file = Path::new(from).parent().unwrap_or(Path::new("")).join(path.trim_start_matches("./"));
        // A spec must not be able to make boundary wait on a FIFO, or open a device.
        if file.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(format!("{} is not a regular file", file.display()));
        }
        read(&Path::new(".").join(&file), &file).map_err(|error| error.to_string())
    }
}

fn read(file: &Path, name: &Path) -> Result<Loaded, Error> {
    let bytes = files::read_up_to(file, SPEC_BYTES)?;
    // A syntax error would quote it.
    if boundary_signing::holds_private_key(&boundary_compiler::decode(&bytes).0) {
        refuse!("{} holds a private key, and is no spec; a key goes after --key", name.display());
    }
    Ok(Loaded { bytes, name: name.display().to_string(), identity: Spec::identity(file).display().to_string() })
}

fn text(name: &str, text: &str) -> Loaded {
    Loaded { name: name.into(), identity: format!("text:{name}"), bytes: text.into() }
}
