//! Git's settings, from its files and from the environment. Values stay in this crate.

use boundary_protocol::git::{OWN_SETTINGS, REPOSITORY_PLACES, SHARED_SETTINGS};
use boundary_protocol::{path, pattern};
use gix_config::file::{Metadata, init};

use super::context::Context;
use super::repository;
use super::roots::Roots;
use crate::kernel::Kernel;

/// Git's own limit on includes within includes. Past it, git refuses to run.
const INCLUDE_DEPTH: usize = 10;
const MOST_FILES: usize = 256;

pub struct GitSetting {
    /// `section.name`, in lower case and without any subsection.
    pub key: String,
    /// Such as the URL in `[credential "URL"]`.
    pub subsection: String,
    pub value: String,
}

impl GitSetting {
    /// From a whole key, such as `credential.https://example.com.helper`.
    fn from_pair(key: &str, value: &str) -> Option<Self> {
        let (section, rest) = key.split_once('.')?;
        let (subsection, name) = rest.rsplit_once('.').unwrap_or(("", rest));
        let key = format!("{section}.{name}").to_ascii_lowercase();
        Some(Self { key, subsection: subsection.into(), value: value.into() })
    }

    /// In the old spelling `[filter.a.b]`, part of the subsection is left in the key.
    pub fn section_and_name(&self) -> (&str, &str) {
        (self.key.split('.').next().unwrap_or_default(), self.key.rsplit('.').next().unwrap_or_default())
    }

    pub fn is_include(&self) -> bool {
        matches!(self.key.as_str(), "include.path" | "includeif.path")
    }
}

/// Nothing if git would refuse the text.
pub fn parse(text: &str) -> Option<Vec<GitSetting>> {
    let bytes = path::to_bytes(text);
    let file = gix_config::File::from_bytes_no_includes(&bytes, Metadata::api(), init::Options::default()).ok()?;
    let mut settings = Vec::new();
    for section in file.sections() {
        let header = section.header();
        let subsection = header.subsection_name().map(|name| path::from_bytes(name)).unwrap_or_default();
        let mut names: Vec<String> = section.value_names().map(|name| name.to_ascii_lowercase()).collect();
        names.sort_unstable();
        names.dedup();
        for name in names {
            settings.extend(section.values(&name).iter().map(|value| GitSetting {
                key: format!("{}.{name}", header.name()).to_ascii_lowercase(),
                subsection: subsection.to_string(),
                value: path::from_bytes(value).into_owned(),
            }));
        }
    }
    Some(settings)
}

/// The settings in `GIT_CONFIG_KEY_n`, and those that `git -c` hands down.
pub fn from_variables(kernel: &Kernel) -> Vec<GitSetting> {
    let mut settings = Vec::new();
    let count = kernel.variable("GIT_CONFIG_COUNT").and_then(|count| count.trim().parse().ok()).unwrap_or(0_usize);
    for number in 0..count {
        let Some(key) = kernel.variable(&format!("GIT_CONFIG_KEY_{number}")) else { break };
        let value = kernel.variable(&format!("GIT_CONFIG_VALUE_{number}")).unwrap_or_default();
        settings.extend(GitSetting::from_pair(&key, &value));
    }
    for pair in kernel.variable("GIT_CONFIG_PARAMETERS").unwrap_or_default().split("' '") {
        let Some((key, value)) = pair.split_once('=') else { continue };
        settings.extend(GitSetting::from_pair(key.trim_matches('\''), value.trim_matches('\'')));
    }
    settings
}

/// What a path in a setting stands for. `~` may stand for several homes.
pub fn absolute(kernel: &Kernel, roots: &Roots, directory: &str, value: &str) -> Vec<String> {
    match value.strip_prefix("~/") {
        Some(rest) => roots.homes.iter().map(|home| repository::relative_to(kernel, home, rest)).collect(),
        None => vec![repository::relative_to(kernel, directory, value)],
    }
}

/// The directories of hooks that a setting stands for. Empty unless it is `core.hooksPath`.
pub fn hook_directories(kernel: &Kernel, roots: &Roots, directory: &str, setting: &GitSetting) -> Vec<String> {
    if setting.key != "core.hookspath" || setting.value.is_empty() {
        return Vec::new();
    }
    let mut directories = Vec::new();
    for named in absolute(kernel, roots, directory, &setting.value) {
        // Husky names a directory `_`, whose stubs run the hooks that lie beside it.
        if path::file_name(&named) == "_" {
            directories.extend(path::parent(&named).map(String::from));
        }
        directories.push(named);
    }
    directories
}

/// The settings of a file, with includes followed whatever their condition and made absolute.
/// A file that this side cannot see configures nothing for it.
pub fn from_file(kernel: &Kernel, roots: &Roots, file: &str) -> Vec<GitSetting> {
    let mut settings = Vec::new();
    let mut unread = vec![(file.to_owned(), 0)];
    for _ in 0..MOST_FILES {
        let Some((file, depth)) = unread.pop() else { return settings };
        let Some(own) = parse(&kernel.read_text(&file).unwrap_or_default()) else {
            kernel.garbled(&file, "git's settings");
            continue;
        };
        for setting in own {
            if !setting.is_include() {
                settings.push(setting);
                continue;
            }
            for included in absolute(kernel, roots, path::parent(&file).unwrap_or("/"), &setting.value) {
                unread.extend((depth < INCLUDE_DEPTH).then(|| (included.clone(), depth + 1)));
                settings.push(GitSetting { key: setting.key.clone(), subsection: String::new(), value: included });
            }
        }
    }
    if !unread.is_empty() {
        kernel.doubt(format!("{file} includes more files than the limit of {MOST_FILES}"));
    }
    settings
}

/// The settings that apply in every repository.
pub fn shared_settings(kernel: &Kernel, roots: &Roots) -> Vec<GitSetting> {
    let files = SHARED_SETTINGS.iter().flat_map(|file| roots.expand(kernel, file));
    files.flat_map(|file| from_file(kernel, roots, &pattern::unescape(&file))).collect()
}

/// The places in a repository's directory from which git takes what it runs.
pub fn own_paths(directory: &str) -> [String; 5] {
    REPOSITORY_PLACES.map(|name| path::join(directory, name))
}

/// For `PROJECT/.git`: the places outside that directory from which git takes what it runs.
pub fn other_paths(context: &Context<'_>, dot_git: &str) -> Vec<String> {
    let (kernel, roots) = (context.kernel, context.roots);
    let project = path::parent(dot_git).unwrap_or("/");
    let directories = repository::directories_of(kernel, dot_git);
    let elsewhere = directories.iter().filter(|directory| *directory != dot_git);
    let mut paths: Vec<String> = elsewhere.flat_map(|directory| own_paths(directory)).collect();

    let files = directories.iter().flat_map(|directory| OWN_SETTINGS.map(|name| path::join(directory, name)));
    let own: Vec<GitSetting> = files.flat_map(|file| from_file(kernel, roots, &file)).collect();
    let shared = shared_settings(kernel, roots);
    // What a sandbox's own home includes is nothing to the host, and the supervisor reads the host's.
    let is_hosts = !context.is_supervised || !context.is_worker();
    let includes = own.iter().chain(shared.iter().filter(|_| is_hosts)).filter(|setting| setting.is_include());
    paths.extend(includes.map(|setting| setting.value.clone()));
    for setting in own.iter().chain(&shared) {
        paths.extend(hook_directories(kernel, roots, project, setting));
    }
    paths.dedup();
    paths
}

#[cfg(test)]
mod tests {
    fn pairs(text: &str) -> Vec<String> {
        super::parse(text).unwrap().iter().map(|setting| format!("{}={}", setting.key, setting.value)).collect()
    }

    #[test]
    fn git_config_is_read_in_all_its_spellings() {
        let text = "\u{feff}[CORE] HooksPath = \"a #b\" ; why\r\n# x = y\n[credential \"https://h\"]\n\thelper = sto\\\nre --file x\n";
        assert_eq!(pairs(text), ["core.hookspath=a #b", "credential.helper=store --file x"]);
    }

    #[test]
    fn a_comment_that_ends_in_a_backslash_hides_nothing() {
        assert_eq!(pairs("[credential]\n# C:\\\nhelper = store\n"), ["credential.helper=store"]);
        assert_eq!(
            pairs("[credential]\nx = y ; C:\\\nhelper = store\n"),
            ["credential.helper=store", "credential.x=y"]
        );
    }
}
