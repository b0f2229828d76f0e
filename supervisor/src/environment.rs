//! Which of boundary's own variables a launcher inherits, or without one the agent.

use std::ffi::{CStr, OsString, c_char};
use std::process::Command;

use boundary_protocol::{ENDPOINT_VARIABLES, is_path_variable};

use crate::error::Error;

/// What a program needs in order to start and to print.
const MINIMAL: [&str; 4] = ["PATH", "HOME", "TERM", "LANG"];
/// Read by boundary itself when it prints its findings.
const COLOUR: [&str; 2] = ["NO_COLOR", "CLICOLOR_FORCE"];

unsafe extern "C" {
    static environ: *const *mut c_char;
}

/// By default every variable is inherited.
#[derive(Clone, Default)]
pub struct Environment {
    pub(crate) passed: Option<Vec<String>>,
}

impl Environment {
    /// Only the minimal set, and the variables with these names.
    pub fn only(names: &[String]) -> Result<Self, Error> {
        match names.iter().find_map(|name| mistake(name)) {
            Some(mistake) => Err(Error::Setup(format!("--pass-env {mistake}"))),
            None => Ok(Self { passed: Some(names.to_vec()) }),
        }
    }

    pub fn is_restricted(&self) -> bool {
        self.passed.is_some()
    }

    /// Call this before any variable is set on the command.
    pub(crate) fn apply(&self, command: &mut Command) {
        if self.is_restricted() {
            let passed = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(|name| self.passes(name)));
            command.env_clear().envs(passed);
        }
    }

    /// The value that a command gets, if any.
    pub(crate) fn value(&self, name: &str) -> Option<String> {
        let value = std::env::var_os(name).filter(|_| !self.is_restricted() || self.passes(name))?;
        Some(value.to_string_lossy().into_owned())
    }

    fn passes(&self, name: &str) -> bool {
        MINIMAL.contains(&name) || self.passed.iter().flatten().any(|passed| passed == name)
    }

    /// Erases from this process what the agent is not to have. Without a launcher the gate judges this
    /// process's variables, and the agent can read them in `/proc`. Those that name a place stay, because
    /// the agent can reach the place without them, and so the gate must still try it.
    ///
    /// # Safety
    ///
    /// No other thread may be using the environment.
    pub unsafe fn erase_the_rest(&self) {
        if !self.is_restricted() {
            return;
        }
        let names_place = |name: &str| is_path_variable(name) || ENDPOINT_VARIABLES.contains(&name);
        // SAFETY: no other thread uses the environment. `environ` is null, or a list of writable strings that
        // ends with a null. They lie in the block that `/proc` shows, and an empty one is no variable.
        unsafe {
            let mut entry = environ;
            while !entry.is_null() && !(*entry).is_null() {
                let text = CStr::from_ptr(*entry).to_bytes();
                let length = text.len();
                let name = String::from_utf8_lossy(&text[..memchr::memchr(b'=', text).unwrap_or(0)]).into_owned();
                if !self.passes(&name) && !names_place(&name) && !COLOUR.contains(&name.as_str()) {
                    (*entry).write_bytes(0, length);
                }
                entry = entry.add(1);
            }
        }
    }
}

/// Every variable of this process, so that its value can be taken out of what a program printed.
pub(crate) fn own_variables() -> Vec<(String, String)> {
    let text = |word: OsString| word.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

/// A slip such as `--pass-env $KEY` puts a secret here, so only what looks like a name is repeated.
fn mistake(name: &str) -> Option<String> {
    if name.is_empty() || name.contains('=') {
        return Some("takes a name without a value, which `ps` would show; export the variable first".into());
    }
    if name == "BOUNDARY_KEY" {
        return Some("cannot pass BOUNDARY_KEY: whoever holds it can forge reports".into());
    }
    if std::env::var_os(name).is_some() {
        return None;
    }
    let is_word = |word: &str| word.len() <= 12 && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_one_case = name == name.to_uppercase() || name == name.to_lowercase();
    Some(if is_one_case && name.split('_').all(is_word) {
        format!("names {name}, which is not set; export it first")
    } else {
        "names a variable that is not set. It is not shown, in case it is a value: write NAME, not $NAME".into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_looks_like_a_name_is_repeated() {
        assert!(mistake("NOT_SET_ANYWHERE").unwrap().contains("NOT_SET_ANYWHERE"));
        for slip in ["decoyMixedCase", "decoy0123456789abcdef", "NAME=decoy"] {
            assert!(!mistake(slip).unwrap().contains("decoy"), "{slip}");
        }
        assert!(mistake("BOUNDARY_KEY").unwrap().contains("forge"));
    }
}
