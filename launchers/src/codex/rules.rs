//! Codex's rules for commands. One that allows a command also runs it outside the sandbox.

use boundary_protocol::path;

use crate::error::Error;
use crate::import::Host;

const OPENING: &str = "prefix_rule(";

pub struct Rule {
    pub file: String,
    /// As it is written.
    pub text: String,
    /// A command that it matches. Empty if its pattern is computed.
    pub line: String,
}

impl Rule {
    /// The same rule, but one that asks.
    pub fn asking(&self) -> String {
        match self.text.find("decision") {
            Some(at) => self.text[..at].to_owned() + &self.text[at..].replacen("allow", "prompt", 1),
            None => self.text.replacen(OPENING, &format!("{OPENING}decision = \"prompt\", "), 1),
        }
    }
}

/// The files in the `rules` of a directory of settings.
pub fn files(host: &Host<'_>, directory: &str) -> Vec<String> {
    host.entries(&path::join(directory, "rules")).into_iter().filter(|file| file.ends_with(".rules")).collect()
}

/// The rules there that allow a command.
pub fn allowing(host: &Host<'_>, directory: &str) -> Result<Vec<Rule>, Error> {
    let mut rules = Vec::new();
    for file in files(host, directory) {
        let text = host.system.read(&file)?.unwrap_or_default();
        for (at, _) in text.match_indices(OPENING) {
            let is_comment = text[..at].rsplit('\n').next().is_some_and(|before| before.contains('#'));
            let end = text[at + 1..].find(OPENING).map_or(text.len(), |length| at + 1 + length);
            let rule = &text[at..end];
            let decision = rule.split_once("decision").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
            if !is_comment && decision.is_none_or(|decision| decision == "allow") {
                rules.push(Rule { file: file.clone(), text: rule.into(), line: first_match(rule).unwrap_or_default() });
            }
        }
    }
    Ok(rules)
}

/// A pattern is a list of words. A list within it has alternatives for one word.
fn first_match(rule: &str) -> Option<String> {
    let named = rule.split_once("pattern").and_then(|(_, rest)| rest.trim_start().strip_prefix('='));
    let mut characters = named.or(rule.strip_prefix(OPENING))?.trim_start().strip_prefix('[')?.chars();
    let (mut words, mut is_nested, mut is_wanted) = (Vec::new(), false, true);
    loop {
        match characters.next()? {
            '[' => is_nested = true,
            ']' if is_nested => (is_nested, is_wanted) = (false, true),
            ']' => return shlex::try_join(words.iter().map(String::as_str)).ok(),
            quote @ ('"' | '\'') => {
                let mut word = String::new();
                while let Some(character) = characters.next().filter(|&character| character != quote) {
                    word.extend(if character == '\\' { characters.next() } else { Some(character) });
                }
                words.extend(is_wanted.then_some(word));
                is_wanted = !is_nested;
            }
            other if other.is_alphanumeric() => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_gives_its_first_command() {
        let rule = r#"prefix_rule(pattern = ["gh", ['pr', "issue"], "a \"]"], match = ["x"])"#;
        assert_eq!(super::first_match(rule).unwrap(), r#"gh pr 'a "]'"#);
        for computed in [r#"prefix_rule(pattern = words, match = ["x"])"#, r#"prefix_rule(["git", verb])"#] {
            assert_eq!(super::first_match(computed), None);
        }
    }
}
