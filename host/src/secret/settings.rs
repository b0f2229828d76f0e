//! Secrets in the text of a file of settings. One reader serves every format, since each puts a name before a value.

use std::collections::HashSet;

use boundary_protocol::SecretSort;

use super::names::sort_by_name;
use super::shapes::shaped;
use super::values::{is_location, is_stand_in, looks_chosen};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// It is made to be copied and filled in, so only a key or a token that shows itself counts.
    Sample,
    /// It may be data or a translation, in which `"password": "Passwort"` is nothing.
    Data,
    /// Such a file is where secrets are kept, so a weak password counts too.
    Settings,
}

/// The sort of a secret that `text` holds, and that `before` did not.
pub fn in_settings(text: &str, before: &str, reading: Reading) -> Option<SecretSort> {
    // Git may change the ends of a key's lines.
    let known: HashSet<String> = secrets(before, reading).map(|(_, value)| value.replace('\r', "")).collect();
    secrets(text, reading).find(|(_, value)| !known.contains(&value.replace('\r', ""))).map(|(sort, _)| sort)
}

fn secrets(text: &str, reading: Reading) -> impl Iterator<Item = (SecretSort, &str)> {
    let is_sample = reading == Reading::Sample;
    let lines = text.lines().take_while(move |_| !is_sample);
    let named = lines.flat_map(move |line| named(line, reading == Reading::Settings && !is_comment(line)));
    shaped(text).filter(move |(sort, _)| !is_sample || *sort != SecretSort::Password).chain(named)
}

fn named(line: &str, is_setting: bool) -> impl Iterator<Item = (SecretSort, &str)> {
    pairs(line).filter_map(move |(name, value)| {
        let is_chosen = looks_chosen(value);
        let sort = (is_setting || is_chosen).then(|| sort_by_name(name, is_setting && is_chosen)).flatten()?;
        (!is_stand_in(name, value) && !is_location(value)).then_some((sort, value))
    })
}

/// Whether each line is a setting, and none is secret. A line of any other form may be a secret by itself.
pub fn is_only_settings(text: &str) -> bool {
    let is_understood = |line: &str| {
        let is_structure = line.trim_matches(|it: char| it.is_whitespace() || "{}[],-\u{feff}".contains(it)).is_empty();
        // In a list of variables, the name and the value stand on different lines.
        let is_anonymous = pairs(line).any(|(name, value)| name == "value" && looks_chosen(value));
        is_structure || is_comment(line) || line.starts_with('[') || (line.contains(['=', ':', '<']) && !is_anonymous)
    };
    text.lines().all(is_understood) && in_settings(text, "", Reading::Settings).is_none()
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

/// Each `name=value`, `"name": "value"` and `<name>value` in a line.
pub fn pairs(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.match_indices(['=', ':', '>']).filter_map(|(at, separator)| {
        let before = line[..at].trim_end().trim_end_matches(['"', '\'']);
        let rest = before.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || "_-.".contains(it));
        let (name, after) = (&before[rest.len()..], line[at + 1..].trim_start());
        let value = match after.chars().next()? {
            _ if separator == ">" => after.split('<').next().filter(|_| rest.ends_with('<'))?,
            quote @ ('"' | '\'') => after[1..].split(quote).next()?,
            '{' | '[' if !after.starts_with("{{") => return None,
            '$' | '{' | '<' => after.trim_end(),
            _ => after.split([' ', '\t', ',']).next()?.trim_end_matches('}'),
        };
        (!name.is_empty()).then_some((name, value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_its_secret_up() {
        for text in [
            "export A_TOKEN='k3Zq81Lm'\r\n",
            r#"{"a":1,"db":{"password":"k3Zq81Lm"}}"#,
            "spring.datasource.password = k3Zq81Lm",
            "//registry.test/:_authToken=k3Zq81Lm",
            "<server><password>k3Zq81Lm</password></server>",
        ] {
            assert!(in_settings(text, "", Reading::Data).is_some() && !is_only_settings(text), "{text}");
            assert_eq!(in_settings(text, "", Reading::Sample), None, "{text}");
        }
    }

    #[test]
    fn a_label_or_a_reference_is_no_secret() {
        let data = r#"{"password": "Forgot it?", "token": "auth.token.label", "jsonwebtoken": "^9.0.2"}"#;
        assert_eq!(in_settings(data, "", Reading::Data), None);
        assert!(in_settings("DB_PASSWORD=postgres", "", Reading::Settings).is_some());
        for text in ["//r.test/:_authToken=${NPM_TOKEN}\nalways-auth=true", "{\n\"auths\": {\"r.test\": {}}\n}"] {
            assert!(is_only_settings(text), "{text}");
        }
        assert!(!is_only_settings("k3Zq81Lm\n"));
    }
}
