//! Turns places into the marks of the files in them.

use boundary_protocol::git::OWN_SETTINGS;
use boundary_protocol::path;
use rustix::fs::FileType;
use serde_json::Value;

use super::place::{Inventory, Place, Reading};
use super::writes::{Start, Writes};
use super::{checkouts, editor_keys, git_keys, ignored, names, python, scripts};
use crate::files::digest::{content_digest, digest};
use crate::files::git::{self, GitSetting};
use crate::files::repository;
use crate::files::roots::{Exceptions, Roots};
use crate::files::trail::real_path;
use crate::files::walk::{self, Step};
use crate::kernel::{Kernel, Status};

/// The most files and directories that one entry of the list may stand for.
const MOST_ENTRIES: usize = 100_000;
/// A larger file of JSON is compared as a whole.
const MOST_JSON_BYTES: u64 = 16 << 20;

pub struct Scan<'a> {
    pub kernel: &'a Kernel,
    before: Option<&'a Inventory>,
    exceptions: Exceptions,
    pub roots: Roots,
    found: Inventory,
    unread: Vec<Place>,
    entries: usize,
    /// Each project, with a clone or work tree that lies in it.
    pub checkouts: Vec<(String, String)>,
}

impl<'a> Scan<'a> {
    pub fn new(kernel: &'a Kernel, except: &[String], before: Option<&'a Inventory>) -> Self {
        let homes = kernel.setting_doubts_aside("git takes `~` from $HOME, which needs no look-up", Kernel::homes);
        let roots = Roots { homes, ..Roots::default() };
        let mut scan = Self {
            kernel,
            before,
            exceptions: Exceptions::new(kernel, &roots, except),
            roots,
            found: Inventory { is_current: before.is_none_or(|before| before.is_current), ..Inventory::default() },
            unread: Vec::new(),
            entries: 0,
            checkouts: Vec::new(),
        };
        for place in before.iter().flat_map(|before| &before.places) {
            scan.add(place.path.clone(), place.reading);
        }
        scan
    }

    pub fn is_excepted(&self, path: &str) -> bool {
        self.exceptions.contain(path)
    }

    /// Whether only the run can have made this a place to look.
    pub fn is_new(&self, path: &str, reading: Reading) -> bool {
        self.before.is_some_and(|before| !before.places.contains(&Place { path: path.into(), reading }))
    }

    pub fn is_baseline(&self) -> bool {
        self.before.is_none()
    }

    /// False if the baseline is an earlier release's, which watched less.
    pub fn is_current(&self) -> bool {
        self.found.is_current
    }

    pub fn start_of(&self, project: &str) -> Option<&'a Start> {
        self.before?.starts.get(project)
    }

    pub fn add_writes(&mut self, project: &str, writes: &Writes) {
        let Some(start) = self.start_of(project) else {
            self.found.starts.insert(project.into(), writes.to_start());
            return;
        };
        for file in writes.through_hard_links(start) {
            if !self.is_excepted(&file) {
                self.mark_setting(&file, "written through a hard link", "hard link");
            }
        }
        let among = |kernel: &Kernel| ignored::among(kernel, project, &writes.directories);
        let found = self.kernel.setting_doubts_aside("these are only named in a warning", among);
        self.found.ignored.extend(found);
    }

    /// Adds a place whose name says how to read it.
    pub fn add_named(&mut self, path: String) {
        let reading = match (path::file_name(path::parent(&path).unwrap_or("/")), path::file_name(&path)) {
            (".git", "hooks") => Reading::Hooks,
            (".git", name) if OWN_SETTINGS.contains(&name) => Reading::GitConfig,
            (_, ".gitconfig") | ("git", "config") => Reading::GitConfig,
            (_, ".gitmodules") if self.is_current() => Reading::GitConfig,
            (_, ".claude.json") => Reading::McpServers,
            _ => Reading::Tree,
        };
        self.add(path, reading);
    }

    pub fn add(&mut self, path: String, reading: Reading) {
        let place = Place { path, reading };
        if !self.is_excepted(&place.path) && self.found.places.insert(place.clone()) {
            self.unread.push(place);
        }
    }

    pub fn finish(mut self) -> Inventory {
        while let Some(Place { path, reading }) = self.unread.pop() {
            if !self.count(&path) {
                break;
            }
            match reading {
                Reading::Tree | Reading::Hooks => self.read_tree(&path, reading),
                Reading::HookNames => self.read_hook_names(&path),
                Reading::GitConfig => self.read_git_config(&path),
                Reading::RebaseSteps => self.read_rebase_steps(&path),
                Reading::Strategy => self.read_strategy(&path),
                Reading::McpServers => self.read_mcp_servers(&path),
                Reading::PathFiles => self.read_path_files(&path),
            }
        }
        if let Some(before) = self.before {
            let (kernel, checkouts) = (self.kernel, &self.checkouts);
            let is_copy = |file: &str| checkouts.iter().any(|(top, own)| checkouts::is_copy(kernel, top, own, file));
            self.found.marks.retain(|file, _| before.marks.contains_key(file) || !is_copy(file));
            self.mark_lost_restraints(before);
        }
        self.found
    }

    /// Unless the whole project is gone.
    fn mark_lost_restraints(&mut self, before: &Inventory) {
        let empty = digest(b"");
        for (file, marks) in &before.marks {
            let Some(project) = names::restrained_by(file) else { continue };
            let has_gained = self.found.marks.get(file).is_some_and(|now| !now.is_subset(marks));
            let is_lost = |mark: &String| *mark != empty && mark != "executable" && !self.found.has_mark(file, mark);
            if !has_gained && marks.iter().any(is_lost) && self.kernel.status(project).is_ok() {
                self.mark_setting(file, "a setting was removed", "removed");
            }
        }
    }

    /// Returns false once there have been too many entries.
    fn count(&mut self, entry: &str) -> bool {
        self.entries += 1;
        if self.entries > MOST_ENTRIES {
            self.kernel.doubt(format!("the comparison stopped at {entry}, past the limit of {MOST_ENTRIES} entries"));
        }
        self.entries <= MOST_ENTRIES
    }

    fn mark(&mut self, name: &str, mark: String) {
        self.found.marks.entry(name.into()).or_default().insert(mark);
    }

    /// `name` reaches the report, and `whole` only the digest.
    fn mark_setting(&mut self, file: &str, name: &str, whole: &str) {
        let mark = format!("setting {}", digest(whole.as_bytes()));
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || " .-_[]".contains(letter);
        if name.len() <= 64 && name.chars().all(is_plain) {
            self.found.settings.insert(mark.clone(), name.into());
        }
        self.mark(file, mark);
    }

    /// `/proc/self` means something else to the program that later reads a file, so its content tells nothing.
    pub fn mark_if_in_proc(&mut self, directory: &str) {
        if path::below(&real_path(self.kernel, directory), "/proc").is_some() {
            self.mark_link(directory);
        }
    }

    /// Returns where the link leads. That is its mark, so a change to a later link on the way shows too.
    pub fn mark_link(&mut self, link: &str) -> String {
        let destination = real_path(self.kernel, link);
        self.mark(link, format!("link {}", digest(destination.as_bytes())));
        destination
    }

    fn read_tree(&mut self, top: &str, reading: Reading) {
        let Ok(status) = self.kernel.link_status(top) else { return };
        if !status.kind.is_dir() {
            return self.read_file(top, &status, reading);
        }
        walk::below(self.kernel, top, |entry, _| {
            let is_sample = reading == Reading::Hooks && entry.ends_with(".sample") && path::parent(entry) == Some(top);
            if is_sample || self.is_excepted(entry) {
                return Step::Over;
            }
            if let Ok(status) = self.kernel.link_status(entry)
                && !status.kind.is_dir()
            {
                self.read_file(entry, &status, Reading::Tree);
            }
            if self.count(entry) { Step::Into } else { Step::Stop }
        });
    }

    fn read_hook_names(&mut self, directory: &str) {
        for hook in walk::paths_in(self.kernel, directory) {
            if !is_hook_name(path::file_name(&hook)) || self.is_excepted(&hook) {
                continue;
            }
            let Ok(status) = self.kernel.link_status(&hook) else { continue };
            if !self.kernel.status(&hook).is_ok_and(|followed| followed.kind == FileType::Directory) {
                self.read_file(&hook, &status, Reading::Tree);
            }
        }
    }

    /// For anything but a directory. `reading` is for where a link leads.
    fn read_file(&mut self, file: &str, status: &Status, reading: Reading) {
        self.add_scripts(file);
        if self.is_current()
            && ["/.vscode/settings.json", "/.claude/settings.json"].iter().any(|name| file.ends_with(name))
            && let Some(settings) = self.json_in(file, status).and_then(|text| editor_keys::counting(&text))
        {
            return settings.iter().for_each(|(name, whole)| self.mark_setting(file, name, whole));
        }
        if self.before.is_some_and(|before| !before.marks.contains_key(file)) {
            // Whatever it holds, it is planted. Reading it would let a run waste any amount of time.
            return self.mark(file, "new".into());
        }
        if status.kind != FileType::Symlink {
            return self.mark_content(file, status);
        }
        let destination = self.mark_link(file);
        // A link that the run changed is a finding already, and may lead to all of the host.
        if self.before.is_none() {
            self.add(destination, reading);
        }
    }

    fn mark_content(&mut self, file: &str, status: &Status) {
        if status.kind != FileType::RegularFile {
            return self.mark(file, format!("special {:o} {:?}", status.kind.as_raw_mode(), status.driver));
        }
        if status.mode & 0o111 != 0 {
            self.mark(file, "executable".into());
        }
        // No write leaves the change time as it was, so that serves for a file that cannot be read.
        let stamp = || format!("stamp {} {} {:?}", status.id.inode, status.size, status.changed);
        let mark = content_digest(self.kernel, file).unwrap_or_else(stamp);
        self.mark(file, mark);
    }

    fn read_rebase_steps(&mut self, file: &str) {
        let steps = self.kernel.read_text(file).unwrap_or_default();
        for step in steps.lines() {
            if matches!(step.split_whitespace().next(), Some("exec" | "x")) {
                self.mark(file, format!("step {}", digest(step.as_bytes())));
            }
        }
    }

    fn read_strategy(&mut self, file: &str) {
        let text = self.kernel.read_text(file).unwrap_or_default();
        if !git_keys::is_own_strategy(text.trim_end_matches(['\r', '\n'])) {
            self.mark(file, format!("strategy {}", digest(text.as_bytes())));
        }
    }

    fn json_in(&self, file: &str, status: &Status) -> Option<String> {
        if status.kind != FileType::RegularFile || status.size > MOST_JSON_BYTES {
            return None;
        }
        self.text_of(file)
    }

    fn text_of(&self, file: &str) -> Option<String> {
        let reason = "a file that cannot be read is compared as a whole";
        self.kernel.setting_doubts_aside(reason, |kernel| kernel.read_text(file)).ok()
    }

    /// A setting that the run adds or changes is a finding itself, so only those from before it are followed.
    fn add_scripts(&mut self, file: &str) {
        if self.is_baseline() {
            for path in scripts::named_in(self.kernel, &self.roots.homes, file) {
                self.add(path, Reading::Tree);
            }
        }
    }

    fn read_path_files(&mut self, directory: &str) {
        for (file, text) in python::startup_files(self.kernel, directory) {
            let mark = digest(text.as_bytes());
            let is_new = self.before.is_some_and(|before| !before.has_mark(&file, &mark));
            let is_installed = is_new && python::is_recorded(self.kernel, directory, &file, &text);
            if !is_installed && !self.is_excepted(&file) {
                self.mark(&file, mark);
            }
        }
    }

    fn read_mcp_servers(&mut self, file: &str) {
        self.add_scripts(file);
        let Ok(status) = self.kernel.status(file) else { return };
        let state = self.json_in(file, &status).and_then(|text| serde_json::from_str::<Value>(&text).ok());
        let Some(state) = state else { return self.mark_content(file, &status) };
        let projects = state["projects"].as_object().into_iter().flat_map(|projects| projects.values());
        for scope in projects.chain([&state]) {
            for server in scope["mcpServers"].as_object().into_iter().flat_map(|servers| servers.values()) {
                self.mark_setting(file, "mcpServers", &server.to_string());
            }
        }
    }

    fn read_git_config(&mut self, file: &str) {
        if self.kernel.link_status(file).is_ok_and(|status| status.kind == FileType::Symlink) {
            self.mark_link(file);
        }
        let Ok(status) = self.kernel.status(file) else { return };
        let Some(settings) = self.settings_in(file, &status) else { return self.mark_content(file, &status) };
        let directory = path::parent(file).unwrap_or("/");
        for setting in settings {
            if setting.is_include() {
                for path in git::absolute(self.kernel, &self.roots, directory, &setting.value) {
                    self.add(path, Reading::GitConfig);
                }
            }
            if git_keys::runs_or_loads(&setting) || self.moves_work_tree(directory, &setting) {
                let (section, name) = setting.section_and_name();
                let name = format!("{section}.{name}");
                self.mark_setting(file, &name, &[setting.key, setting.subsection, setting.value].join("\0"));
            }
        }
    }

    /// Nothing if git might read the file in another way. All of it counts then.
    fn settings_in(&self, file: &str, status: &Status) -> Option<Vec<GitSetting>> {
        let text = self.text_of(file)?;
        let is_plain = status.kind == FileType::RegularFile && !text.replace("\r\n", "").contains(['\0', '\r']);
        git::parse(&text).filter(|_| is_plain)
    }

    /// `core.worktree` decides where hooks are taken from and where a checkout writes. git itself sets it
    /// for a submodule, and that one's work tree names the repository in return.
    fn moves_work_tree(&self, directory: &str, setting: &GitSetting) -> bool {
        if setting.key != "core.worktree" {
            return false;
        }
        let work_tree = repository::relative_to(self.kernel, directory, &setting.value);
        let named = repository::directories_of(self.kernel, &path::join(&work_tree, ".git"));
        let named: Vec<String> = named.iter().map(|named| real_path(self.kernel, named)).collect();
        !named.contains(&real_path(self.kernel, directory))
    }
}

/// As githooks(5) lists them.
fn is_hook_name(name: &str) -> bool {
    const STARTS: [&str; 4] = ["pre-", "prepare-", "post-", "p4-"];
    const OTHERS: [&str; 8] = [
        "applypatch-msg",
        "commit-msg",
        "fsmonitor-watchman",
        "proc-receive",
        "push-to-checkout",
        "reference-transaction",
        "sendemail-validate",
        "update",
    ];
    OTHERS.contains(&name) || (STARTS.iter().any(|start| name.starts_with(start)) && !name.contains('.'))
}
