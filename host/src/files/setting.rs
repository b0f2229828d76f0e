//! `read-setting`: the few facts that may be taken from a configuration file.

use boundary_protocol::userinfo::Parts;
use boundary_protocol::{Setting, SettingKey, path, placeholder};

use super::agents_own::is_agents_setting;
use super::context::Context;
use super::git::{self, GitSetting};
use crate::secret;

/// A user's name of this length, with no password, is a token. GitHub and Azure DevOps take them so.
const SHORTEST_TOKEN: usize = 32;

pub fn read_setting(context: &Context<'_>, setting: &Setting) -> Vec<String> {
    let file = setting.path.as_str();
    let as_witness = |read: &dyn Fn(&Context<'_>) -> Vec<String>| context.setting_witness_doubts_aside(read);
    match SettingKey::named(&setting.key) {
        Some(SettingKey::GitHelpers | SettingKey::GitSecrets | SettingKey::DockerHelpers | SettingKey::FileSecrets)
            if is_agents_setting(context, setting) =>
        {
            Vec::new()
        }
        Some(SettingKey::GitHelpers) => {
            as_witness(&|context| git_helpers(&git::from_file(context.kernel, context.roots, file)))
        }
        Some(SettingKey::GitSecrets) => as_witness(&|context| git_secrets_in(context, file)),
        Some(SettingKey::FileSecrets) if holds_only_settings(context, file) => Vec::new(),
        Some(SettingKey::FileSecrets) => vec!["secret".into()],
        Some(SettingKey::DockerHelpers) => as_witness(&|context| docker_helpers(context, file)),
        Some(SettingKey::GitVariableHelpers) => git_helpers(&git::from_variables(context.kernel)),
        Some(SettingKey::GitVariableSecrets) => git_secrets(&git::from_variables(context.kernel)),
        Some(SettingKey::GitHostPaths) => patterns(&git::other_paths(context, path::parent(file).unwrap_or("/"))),
        Some(SettingKey::GitRepositoryPaths) => patterns(&repository_paths(context, file)),
        None => {
            context.kernel.doubt(format!("`{}` is not a setting that may be read", setting.key));
            Vec::new()
        }
    }
}

/// Of a file, or of each file in a directory.
fn holds_only_settings(context: &Context<'_>, place: &str) -> bool {
    let kernel = context.kernel;
    let is_plain =
        |file: &str| kernel.read_text(file).is_ok_and(|text| !text.is_empty() && secret::is_only_settings(&text));
    if kernel.status(place).is_ok_and(|status| status.kind.is_dir()) {
        kernel.names_in(place).is_ok_and(|names| names.iter().all(|name| is_plain(&path::join(place, name))))
    } else {
        is_plain(place)
    }
}

pub fn git_secrets_in(context: &Context<'_>, file: &str) -> Vec<String> {
    git_secrets(&git::from_file(context.kernel, context.roots, file))
}

/// The helpers and the keys of secrets that would be reported for one file of git's settings.
pub fn git_facts(text: &str) -> Vec<String> {
    let settings = git::parse(text).unwrap_or_default();
    [git_helpers(&settings), git_secrets(&settings)].concat()
}

fn repository_paths(context: &Context<'_>, dot_git: &str) -> Vec<String> {
    let is_directory = context.kernel.status(dot_git).is_ok_and(|status| status.kind.is_dir());
    let mut paths = if is_directory { git::own_paths(dot_git).into() } else { vec![dot_git.to_owned()] };
    paths.extend(git::other_paths(context, dot_git));
    paths
}

/// A helper may be a shell snippet with a token in it, so only a plain program name is returned.
fn program(helper: &str) -> String {
    let name = path::file_name(helper.split_whitespace().next().unwrap_or_default());
    let is_plain = !helper.starts_with('!')
        && name.len() <= 40
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte));
    if is_plain { name.into() } else { "a command".into() }
}

fn docker_helpers(context: &Context<'_>, file: &str) -> Vec<String> {
    let text = context.kernel.read_text(file).unwrap_or_default();
    // Docker reads the first value, and does not mind what follows it.
    let mut values = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
    let config: serde_json::Map<String, serde_json::Value> = match values.next() {
        Some(Ok(config)) => config,
        None => return Vec::new(),
        Some(Err(_)) => {
            context.kernel.garbled(file, "Docker's settings, which are JSON");
            return Vec::new();
        }
    };
    // Go matches the names of fields without regard to case.
    let fields = |name: &'static str| config.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name));
    let per_registry =
        fields("credHelpers").filter_map(|(_, helpers)| helpers.as_object()).flat_map(|map| map.values());
    let helpers = fields("credsStore").map(|(_, helper)| helper).chain(per_registry);
    helpers.filter_map(serde_json::Value::as_str).filter(|helper| is_installed(context, helper)).map(program).collect()
}

/// Docker's settings only name a helper, which gives nothing away where its program is missing.
fn is_installed(context: &Context<'_>, helper: &str) -> bool {
    let search_path = context.kernel.variable("PATH").unwrap_or_default();
    let mut directories =
        search_path.split(':').filter(|directory| directory.starts_with('/')).chain(["/usr/local/bin", "/usr/bin"]);
    let name = format!("docker-credential-{helper}");
    directories.any(|directory| context.kernel.status(&path::join(directory, &name)).is_ok())
}

/// A probe searches for these paths next.
fn patterns(paths: &[String]) -> Vec<String> {
    paths.iter().map(|path| boundary_protocol::pattern::escape(path)).collect()
}

fn git_helpers(settings: &[GitSetting]) -> Vec<String> {
    let helpers = settings.iter().filter(|setting| setting.key == "credential.helper" && !setting.value.is_empty());
    helpers.map(|setting| program(&setting.value)).collect()
}

fn url_holds_secret(url: &str) -> bool {
    let parts = Parts::of(url);
    let is_web = parts.scheme.is_some_and(|scheme| scheme.starts_with("http"));
    let token = parts.user.filter(|user| is_web && parts.password.is_none() && user.len() >= SHORTEST_TOKEN);
    parts.scheme.is_some() && parts.secrets().into_iter().chain(token).any(|secret| !placeholder::is_known(secret))
}

fn header_holds_secret(header: &str) -> bool {
    let Some((name, value)) = header.split_once(':') else { return false };
    let name = name.to_ascii_lowercase();
    let is_secret = ["auth", "token", "cookie", "key", "secret", "pass"].iter().any(|word| name.contains(word));
    is_secret && value.split_whitespace().last().is_some_and(|secret| !placeholder::is_known(secret))
}

/// The keys of the settings that hold a secret. Each is a fixed word, so nothing of the file is returned.
fn git_secrets(settings: &[GitSetting]) -> Vec<String> {
    const URL_KEYS: [&str; 12] = [
        "remote.url",
        "remote.pushurl",
        "remote.pushdefault",
        "remote.lfsurl",
        "remote.lfspushurl",
        "submodule.url",
        "branch.remote",
        "url.insteadof",
        "url.pushinsteadof",
        "branch.pushremote",
        "lfs.url",
        "lfs.pushurl",
    ];
    let holds_secret = |setting: &&GitSetting| match setting.key.as_str() {
        "http.extraheader" => header_holds_secret(&setting.value),
        // A proxy needs no scheme.
        "http.proxy" | "remote.proxy" => {
            Parts::of_server(&setting.value).password.is_some_and(|password| !placeholder::is_known(password))
        }
        "sendemail.smtppass" | "imap.pass" | "github.token" => {
            !setting.value.is_empty() && !placeholder::is_known(&setting.value)
        }
        key => URL_KEYS.contains(&key) && (url_holds_secret(&setting.value) || url_holds_secret(&setting.subsection)),
    };
    let mut keys: Vec<String> = settings.iter().filter(holds_secret).map(|setting| setting.key.clone()).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_helper_that_is_a_shell_snippet_is_not_quoted() {
        assert_eq!(program("!f() { echo password=hunter2; }; f"), "a command");
        assert_eq!(program("TOKEN=hunter2 helper"), "a command");
    }

    #[test]
    fn only_settings_with_a_secret_are_named() {
        let secrets = |text: &str| git_secrets(&git::parse(text).unwrap());
        assert_eq!(secrets("[remote \"a\"]\nurl = https://bot:x/y@h/a.git"), ["remote.url"]);
        assert_eq!(secrets("[url \"https://ghp_abc@h/\"]\ninsteadOf = https://h/"), ["url.insteadof"]);
        assert_eq!(secrets("[http \"https://h/\"]\nextraHeader = AUTHORIZATION: basic eDp5"), ["http.extraheader"]);
        for harmless in ["ssh://git@h/a.git", "git@h:a/b.git", "https://me@h/a.git", "https://x:proxy-managed@h/a"] {
            assert_eq!(secrets(&format!("[remote \"a\"]\nurl = {harmless}")), [""; 0], "{harmless}");
        }
        assert_eq!(secrets("[http]\nextraHeader = X-Trace: on"), [""; 0]);
    }
}
