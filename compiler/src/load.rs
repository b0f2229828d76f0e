//! Follows `use` from the root spec, and remembers who uses whom.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::catalog::{BundleContents, Catalog};
use crate::digest::digest;
use crate::limits::{FILES, OWNERS, SPEC_BYTES, TOTAL_BYTES, USE_DEPTH};
use crate::problem::{Code, Problem};
use crate::source::{Source, Span};
use crate::spec::{self, Cap, Import, Spec};
use crate::syntax::{self, Word};

/// Everything that a plan depends on, besides the spec.
pub struct Inputs<'a> {
    pub catalog: &'a Catalog,
    pub loader: &'a dyn Loader,
    /// From `--var`.
    pub variables: &'a BTreeMap<String, String>,
    /// As `YYYY-MM-DD`. Waivers and exceptions end after their date.
    pub today: &'a str,
}

/// The bytes of one spec file.
#[derive(Clone)]
pub struct Loaded {
    /// How messages and reports name it.
    pub name: String,
    /// The same for every spelling of one file.
    pub identity: String,
    /// A loader may stop one byte past `limits::SPEC_BYTES`.
    pub bytes: Vec<u8>,
}

pub trait Loader {
    /// Reads `path`, relative to the file that is named `from`.
    fn load(&self, from: &str, path: &str) -> Result<Loaded, String>;
}

pub(crate) struct File {
    pub source: Source,
    pub spec: Spec,
    /// The file that first used it.
    pub user: Option<usize>,
    /// Itself, then everything that it uses, however indirectly.
    pub closure: Vec<usize>,
    /// The line of the root spec that leads to it.
    pub used_at: Option<usize>,
    /// Where a `use` locks its rules. At most one for each file that does so.
    pub locks: Vec<Span>,
    /// Its own `max-waiver`, and that of each file that uses it.
    pub caps: Vec<Cap>,
    identity: String,
}

/// The root spec is the first file.
pub(crate) struct SpecFiles {
    pub files: Vec<File>,
    /// Files in the order of their rules: each after those that it uses.
    pub order: Vec<usize>,
}

impl SpecFiles {
    /// Whether `file` is `owner` or one that it uses. The locks and the cap of `owner` bind all others.
    pub fn is_trusted_by(&self, file: usize, owner: usize) -> bool {
        self.files[owner].closure.contains(&file)
    }

    /// The first of these locks that binds the statement at `span`.
    pub fn lock_against(&self, locks: &[Span], span: Span) -> Option<Span> {
        locks.iter().copied().find(|lock| !self.is_trusted_by(span.source, lock.source))
    }

    /// Locks the rules of a file, and of all that it uses.
    fn lock(&mut self, used: usize, lock: Span) {
        for file in self.files[used].closure.clone() {
            let locks = &mut self.files[file].locks;
            if locks.iter().all(|known| known.source != lock.source) {
                locks.push(lock);
            }
        }
    }

    /// The file, then those that use it, outwards.
    pub fn chain(&self, file: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(file), |&file| self.files[file].user)
    }
}

pub(crate) fn load(root: Loaded, preset: Option<&str>, inputs: &Inputs<'_>, problems: &mut Vec<Problem>) -> SpecFiles {
    let mut walk =
        Walk { specs: SpecFiles { files: Vec::new(), order: Vec::new() }, preset, inputs, problems, bytes: 0 };
    walk.file(root, None, None);
    for file in walk.specs.files.iter_mut().filter(|file| file.locks.len().max(file.caps.len()) > OWNERS) {
        let message = format!("{} is locked or capped by more specs than the limit of {OWNERS}", file.source.name);
        walk.problems.push(Problem::new(Code::Limit, message));
        file.locks.clear();
        file.caps.clear();
    }
    walk.specs
}

struct Walk<'a> {
    specs: SpecFiles,
    /// The root spec uses it without saying so.
    preset: Option<&'a str>,
    inputs: &'a Inputs<'a>,
    problems: &'a mut Vec<Problem>,
    bytes: usize,
}

impl<'a> Walk<'a> {
    fn file(&mut self, mut loaded: Loaded, contents: Option<&'a BundleContents>, used_by: Option<Span>) -> usize {
        let index = self.specs.files.len();
        self.bytes += loaded.bytes.len();
        let too_big = loaded.bytes.len() > SPEC_BYTES || self.bytes > TOTAL_BYTES;
        if too_big {
            loaded.bytes.clear();
            let (one, all) = (SPEC_BYTES >> 20, TOTAL_BYTES >> 20);
            let limit = format!("{one} MiB for a spec, or {all} MiB with all that it uses");
            self.problems.push(Problem::new(Code::Limit, format!("{} is past the size limit of {limit}", loaded.name)));
        }
        let (mut source, not_text) = Source::read(&loaded.name, &loaded.bytes);
        let (may_quote, earlier_problems) = (syntax::starts_as_spec(&source.text), self.problems.len());
        if let Some(offset) = not_text {
            let problem = Problem::new(Code::Syntax, "this file is not UTF-8, or is in two encodings");
            let problem = problem.at(Span { source: index, offset, length: 0 }, "from here on");
            self.problems.push(problem.help("save it as UTF-8"));
        }
        let file_name = if contents.is_some() { &loaded.identity } else { &loaded.name };
        let nodes =
            (!too_big && not_text.is_none()).then(|| syntax::parse(&mut source, file_name, index, self.problems));
        let mut spec = nodes.flatten().map(|nodes| spec::read(nodes, index, self.problems)).unwrap_or_default();
        if !may_quote && self.problems[earlier_problems..].iter().any(Problem::is_error) {
            self.problems.truncate(earlier_problems);
            self.problems.push(no_spec(&loaded.name, not_text.is_none(), used_by));
            source.set_text(String::new());
            spec = Spec::default();
        }
        let mut imports = spec.imports.clone();
        if let Some(preset) = self.preset.take() {
            imports.push(Import { spec: Word { text: preset.into(), span: spec.header }, pin: None, lock: None });
        }
        let user = used_by.map(|span| span.source);
        let used_at = used_by.map(|span| {
            let user = &self.specs.files[span.source];
            user.used_at.unwrap_or_else(|| user.source.locate(span).line)
        });
        let (identity, max_waiver, locks, caps) = (loaded.identity, spec.max_waiver, Vec::new(), Vec::new());
        self.specs.files.push(File { source, spec, user, used_at, closure: vec![index], locks, caps, identity });
        for import in &imports {
            match self.import(import, contents, index) {
                Ok(used) => {
                    let mut more = self.specs.files[used].closure.clone();
                    more.retain(|file| !self.specs.files[index].closure.contains(file));
                    self.specs.files[index].closure.extend(more);
                    if let Some(lock) = import.lock {
                        self.specs.lock(used, lock);
                    }
                }
                Err(problem) => self.problems.push(problem),
            }
        }
        for file in self.specs.files[index].closure.clone() {
            self.specs.files[file].caps.extend(max_waiver);
        }
        self.specs.order.push(index);
        index
    }

    fn import(&mut self, import: &Import, within: Option<&'a BundleContents>, user: usize) -> Result<usize, Problem> {
        let (loaded, contents) = self.fetch(import, within, user)?;
        let at = |problem: Problem| problem.at(import.spec.span, "used here");
        if let Some(known) = self.specs.files.iter().position(|file| file.identity == loaded.identity) {
            let mut circle: Vec<usize> = self.specs.chain(user).collect();
            let Some(start) = circle.iter().position(|&file| file == known) else { return Ok(known) };
            circle.truncate(start + 1);
            let name = |&file: &usize| &self.specs.files[file].source.name;
            let names = circle.iter().rev().chain([&known]).map(name).join(" -> ");
            let problem = Problem::new(Code::UseCycle, format!("specs use one another in a cycle: {names}"));
            return Err(at(problem).help("move what they share into a third file"));
        }
        if self.specs.files.len() >= FILES || self.specs.chain(user).count() >= USE_DEPTH {
            let message = format!("past the limit of {FILES} used files, or {USE_DEPTH} in a chain");
            return Err(at(Problem::new(Code::Limit, message)));
        }
        Ok(self.file(loaded, contents, Some(import.spec.span)))
    }

    fn fetch(
        &self,
        import: &Import,
        within: Option<&'a BundleContents>,
        user: usize,
    ) -> Result<(Loaded, Option<&'a BundleContents>), Problem> {
        let (name, catalog) = (import.spec.text.as_str(), self.inputs.catalog);
        let fail = |message: String| Problem::new(Code::Use, message).at(import.spec.span, "used here");
        let (contents, policy) = if let Some(preset) = name.strip_prefix("builtin:") {
            (catalog.builtin(), preset)
        } else if let Some(rest) = name.strip_prefix("bundle:") {
            let (bundle, policy) =
                rest.split_once('/').ok_or_else(|| fail("a policy is named bundle:NAME/POLICY".into()))?;
            let missing = || {
                fail(format!("no bundle named `{bundle}` is loaded"))
                    .help("pin it with `boundary bundle add`, or pass --bundle FILE")
            };
            (catalog.bundle(bundle).ok_or_else(missing)?, policy)
        } else if let Some(contents) = within {
            // A policy in a bundle reaches its neighbours, never the disk.
            (contents, name.trim_start_matches("./"))
        } else {
            let loaded = self.inputs.loader.load(&self.specs.files[user].source.name, name);
            let loaded = loaded.map_err(|cause| {
                fail(cause).help("a file is relative to the spec that uses it; a preset starts with builtin:")
            })?;
            return pinned(import, &[digest(&loaded.bytes)]).map(|()| (loaded, None));
        };
        pinned(import, &contents.digests)?;
        let (file, text) = contents
            .policy(policy)
            .ok_or_else(|| fail(format!("there is no `{name}`")).choices(policy, contents.policy_names()))?;
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let name = contents.prefix() + stem;
        Ok((Loaded { identity: format!("{name}/{file}"), name, bytes: text.into() }, Some(contents)))
    }
}

/// Takes the place of all the problems of a file, since any of them could quote a secret.
fn no_spec(name: &str, is_text: bool, used_by: Option<Span>) -> Problem {
    let problem = if is_text {
        Problem::new(Code::Header, format!("{name} does not start as a spec, so none of it is shown"))
            .help("a spec starts with `boundary \"NAME\" version=1`, or `boundary: NAME` in YAML")
    } else {
        Problem::new(Code::Syntax, format!("{name} is not UTF-8, or is in two encodings, so none of it is shown"))
            .help("if it is a spec, save it as UTF-8")
    };
    problem.at(used_by, "used here")
}

fn pinned(import: &Import, digests: &[String]) -> Result<(), Problem> {
    let Some(pin) = &import.pin else { return Ok(()) };
    let wanted = format!("sha256:{}", pin.text.trim_start_matches("sha256:").to_ascii_lowercase());
    if digests.contains(&wanted) {
        return Ok(());
    }
    Err(Problem::new(Code::Use, format!("`{}` does not match its sha256 pin", import.spec.text))
        .at(pin.span, "pinned here")
        .help(format!("its digest is {}. Review the change before you move the pin", digests[0])))
}
