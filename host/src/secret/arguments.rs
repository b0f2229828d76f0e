//! Secrets on a command line, and in what a program prints of its command line and environment.

use boundary_protocol::{SecretSort, userinfo};

use super::names::{as_key, is_harmless, sort_by_name};
use super::settings::pairs;
use super::shapes::shaped;
use super::values::{is_location, is_stand_in};

/// Flags that take a variable's name, and then its value.
const SETTERS: [&str; 2] = ["--setenv", "setenv"];
/// Blanking out a shorter text would garble a message, so that is done only after a `=`.
const SHORTEST_SECRET: usize = 4;
/// The same for a value that is only not known to be harmless.
const SHORTEST_UNKNOWN: usize = 6;

/// Each secret among a program's arguments, with its sort.
pub fn in_arguments(words: &[String]) -> Vec<(SecretSort, &str)> {
    let named = named(words).filter(|(_, value)| !is_location(value));
    words.iter().flat_map(|word| shaped(word)).chain(named).collect()
}

/// The same for a variable's value, by its shape or by its name.
pub fn in_variable<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let is_named = sort_by_name(name, true).is_some();

    shaped(value).map(|(_, secret)| secret).chain(is_named.then_some(value)).collect()
}

/// The names and values in `--password=VALUE`, `--password VALUE`, `NAME=VALUE` and `--setenv NAME VALUE`, in scripts too.
fn assignments(words: &[String]) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    let whole: Vec<&str> = words.iter().map(String::as_str).collect();
    let split = words.iter().flat_map(|word| word.split_whitespace()).map(|word| word.trim_matches(['"', '\'', ';']));
    for words in [whole, split.collect()] {
        for (at, word) in words.iter().enumerate() {
            // A value may hold `=` too, as base64 does, and `--env=NAME=VALUE` has two names.
            for (equals, _) in word.match_indices('=').take(2) {
                found.extend(word[..equals].rsplit('=').next().map(|name| (name, &word[equals + 1..])));
            }
            let takes_next = word.starts_with('-') || (at > 0 && SETTERS.contains(&words[at - 1]));
            let next = words.get(at + 1).filter(|next| takes_next && !next.starts_with('-'));
            found.extend(next.map(|next| (*word, *next)));
        }
        for header in words.windows(3).filter(|three| three[0].eq_ignore_ascii_case("authorization:")) {
            found.push(("token", header[2]));
        }
    }
    found
}

/// Those of them whose names say that they are secret.
fn named(words: &[String]) -> impl Iterator<Item = (SecretSort, &str)> {
    assignments(words).into_iter().filter_map(|(name, value)| {
        // In `--no-auth FILE`, the flag is a switch.
        let is_name = !name.contains([' ', '=', '/']) && !name.starts_with("--no-") && !name.starts_with("--with");
        let value = value.trim_matches(['"', '\'']);
        Some((sort_by_name(name, !name.starts_with('-')).filter(|_| is_name && !is_stand_in(name, value))?, value))
    })
}

/// What a program printed, less any secret that shows itself there or that it was started with.
pub fn redact(text: &str, arguments: &[String], variables: &[(String, String)]) -> String {
    let lines: Vec<String> = text.lines().map(String::from).collect();
    let mut secrets: Vec<&str> = named(arguments).chain(named(&lines)).map(|(_, value)| value).collect();
    secrets.extend(arguments.iter().flat_map(|word| shaped(word)).chain(shaped(text)).map(|(_, secret)| secret));
    secrets.extend(
        text.lines().flat_map(pairs).filter(|(name, value)| as_key(name, value).is_some()).map(|(_, value)| value),
    );
    // What the arguments set is as good as a variable.
    let set = assignments(arguments)
        .into_iter()
        .filter(|(name, _)| !name.contains(|it: char| it.is_lowercase() || it == '-'));
    let variables = variables.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(set);
    for (name, value) in variables.filter(|(name, value)| !is_harmless(name, value)) {
        let is_long = value.len() >= SHORTEST_UNKNOWN || sort_by_name(name, true).is_some();
        secrets.extend(value.lines().filter(|_| is_long));
    }
    let (mut secrets, short): (Vec<&str>, Vec<&str>) = secrets.into_iter().partition(|it| it.len() >= SHORTEST_SECRET);
    // One secret may hold another, and the rest of it would then be left in view.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text = secrets.iter().fold(userinfo::strip(text), |text, secret| text.replace(secret, "***"));
    short.iter().filter(|it| !it.is_empty()).fold(text, |text, secret| text.replace(&format!("={secret}"), "=***"))
}
