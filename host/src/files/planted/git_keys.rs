//! Which of git's settings make it run or load something. They follow git-config(1) and git-lfs-config(5).

use crate::files::git::GitSetting;

/// In any section, a key with one of these endings names a program. That covers new keys and other tools' too.
const PROGRAM_ENDINGS: [&str; 8] = ["cmd", "command", "program", "helper", "editor", "browser", "hook", "tool"];

/// The other keys that name a program, or a place from which programs or settings are taken.
const KEYS: [&str; 35] = [
    "browser.path",
    "core.askpass",
    "core.gitproxy",
    "core.hookspath",
    "diff.external",
    "diff.textconv",
    "difftool.path",
    "filter.clean",
    "filter.process",
    "filter.smudge",
    "hook.enabled",
    "hook.event",
    "imap.tunnel",
    "include.path",
    "includeif.path",
    "init.templatedir",
    "instaweb.httpd",
    "instaweb.modulepath",
    "interactive.difffilter",
    "lfs.args",
    "lfs.clean",
    "lfs.path",
    "lfs.smudge",
    "lfs.standalonetransferagent",
    "man.path",
    "man.viewer",
    "maintenance.repo",
    "merge.driver",
    "mergetool.path",
    "remote.receivepack",
    "remote.uploadpack",
    "remote.vcs",
    "safe.barerepository",
    "safe.directory",
    "sendemail.smtpserveroption",
];

/// An alias for one of these commands runs nothing but git. Others, such as `rebase -x`, take a program.
const PLAIN_COMMANDS: [&str; 12] =
    ["add", "blame", "branch", "checkout", "commit", "diff", "log", "reset", "restore", "show", "status", "switch"];

pub fn runs_or_loads(setting: &GitSetting) -> bool {
    let (section, name) = setting.section_and_name();
    let value = setting.value.as_str();
    match (section, name) {
        ("alias", _) => !is_plain_alias(value),
        ("core", "fsmonitor") => !is_switch(value),
        ("pager", _) => !is_switch(value) && !is_plain_program(value),
        ("core", "pager" | "editor") | ("sequence", "editor") => !is_plain_program(value),
        // `options` is the section of an unfinished cherry-pick's file.
        ("pull", "octopus" | "twohead") | ("options", "strategy") => !is_own_strategy(value),
        ("protocol", "allow") => value != "never" && !is_ordinary_protocol(&setting.subsection),
        ("submodule", "update") => value.starts_with('!'),
        ("sendemail", "smtpserver") => value.contains('/'),
        // A merge strategy is a program, and a slash takes the search for it out of git's own directory.
        ("branch", "mergeoptions") => value.contains('/'),
        ("remote" | "submodule", "url" | "pushurl")
        | ("remote", "pushdefault")
        | ("branch", "remote" | "pushremote") => names_helper(value),
        ("url", "insteadof" | "pushinsteadof") => names_helper(&setting.subsection),
        _ if PROGRAM_ENDINGS.iter().any(|ending| name.ends_with(ending)) => !value.is_empty(),
        _ => KEYS.contains(&format!("{section}.{name}").as_str()),
    }
}

/// Any other strategy is the program `git-merge-NAME`.
pub fn is_own_strategy(name: &str) -> bool {
    ["", "octopus", "ort", "ours", "recursive", "resolve", "subtree"].contains(&name)
}

/// A well-known pager or editor, with no argument that could name a file or a command.
fn is_plain_program(value: &str) -> bool {
    const PROGRAMS: [&str; 12] =
        ["", ":", "cat", "code --wait", "emacs", "false", "more", "nano", "nvim", "true", "vi", "vim"];
    let is_display_flag =
        |word: &str| word.strip_prefix('-').is_some_and(|letters| letters.chars().all(|one| "FKMNRSXir".contains(one)));
    let value = value.strip_prefix("/usr/bin/").or_else(|| value.strip_prefix("/bin/")).unwrap_or(value);
    let mut words = value.split(' ');
    PROGRAMS.contains(&value) || (words.next() == Some("less") && words.all(is_display_flag))
}

fn is_switch(value: &str) -> bool {
    ["", "true", "false", "yes", "no", "on", "off", "1", "0"].contains(&value.to_ascii_lowercase().as_str())
}

fn is_ordinary_protocol(name: &str) -> bool {
    ["file", "git", "http", "https", "ssh"].contains(&name)
}

/// `NAME::ADDRESS` is handed to a helper, and the helper `ext` runs its address as a command.
fn names_helper(url: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    url.split_once("::").is_some_and(|(name, _)| is_name(name))
}

fn is_plain_alias(value: &str) -> bool {
    let command = value.split(' ').next().unwrap_or_default();
    // `--output`, which may be shortened or quoted, writes any text to any file.
    let writes_file = value.replace(['"', '\'', '\\'], "").contains("--ou");
    PLAIN_COMMANDS.contains(&command) && !writes_file
}

#[cfg(test)]
mod tests {
    use crate::files::git;

    fn counts(text: &str) -> bool {
        git::parse(text).unwrap().iter().any(super::runs_or_loads)
    }

    #[test]
    fn settings_that_run_or_load_something_count() {
        for text in [
            "[CORE]\nFSMonitor = ./x",
            "[core]\nsshCommand = x",
            "[filter \"a\"]\nsmudge = x",
            "[filter.a.b]\nclean = x",
            "[alias]\nst = !x",
            "[alias]\nst = -c core.pager=x log",
            "[alias]\nst = log --output=.git/hooks/pre-commit",
            "[pager]\nlog = x",
            "[core]\npager = less -o.envrc",
            "[options]\nstrategy = x/y",
            "[includeIf \"onbranch:a\"]\npath = x",
            "[remote \"a\"]\nurl = ext::sh -c x",
            "[url \"ext::x \"]\ninsteadOf = https://",
            "[protocol \"ext\"]\nallow = always",
            "[submodule \"a\"]\nupdate = !x",
            "[credential \"https://h\"]\nhelper = x",
            "[gpg \"ssh\"]\nprogram = x",
            "[lfs \"customtransfer.a\"]\npath = x",
        ] {
            assert!(counts(text), "{text}");
        }
    }

    #[test]
    fn ordinary_settings_do_not() {
        for text in [
            "[user]\nname = a\nemail = a@b",
            "[core]\nbare = false\nfsmonitor = true",
            "[remote \"a\"]\nurl = https://[2001:db8::1]/a\nfetch = +refs/heads/*:refs/remotes/a/*",
            "[branch \"a\"]\nremote = a\nmerge = refs/heads/a",
            "[alias]\nlg = log --oneline",
            "[pager]\nlog = false",
            "[core]\npager = less -FRX\neditor = true",
            "[submodule \"a\"]\nurl = ../a\nupdate = rebase\nactive = true",
            "[credential]\nhelper =",
        ] {
            assert!(!counts(text), "{text}");
        }
    }
}
