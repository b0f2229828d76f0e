//! Codex's rules for commands and hosts, which are Starlark. One that allows a command also runs it outside the sandbox.

use std::ops::Range;

use boundary_protocol::path;

use crate::error::Error;
use crate::import::Host;

pub struct Rule {
    pub file: String,
    /// As it is written.
    pub text: String,
    /// The same rule, but one that asks.
    pub asking: String,
    /// A command that it matches, or its host. Empty if that is computed.
    pub line: String,
}

/// How a sort of rule is written.
pub struct Sort {
    function: &'static str,
    /// Its first argument.
    subject: &'static str,
    decision_at: usize,
}

pub const COMMANDS: Sort = Sort { function: "prefix_rule", subject: "pattern", decision_at: 1 };
/// Codex writes one when the user approves a host for good.
pub const HOSTS: Sort = Sort { function: "network_rule", subject: "host", decision_at: 2 };

/// A name, a string with its quotes, or one other character.
#[derive(Clone)]
struct Token<'a> {
    text: &'a str,
    place: Range<usize>,
}

/// The files in the `rules` of a directory of settings.
pub fn files(host: &Host, directory: &str) -> Vec<String> {
    host.entries(&path::join(directory, "rules")).into_iter().filter(|file| file.ends_with(".rules")).collect()
}

/// The rules there that may allow something.
pub fn allowing(host: &Host, directory: &str, sort: &Sort) -> Result<Vec<Rule>, Error> {
    let mut rules = Vec::new();
    for file in files(host, directory) {
        rules.extend(allowing_in(&file, &host.read(&file)?.unwrap_or_default(), sort));
    }
    Ok(rules)
}

fn allowing_in(file: &str, text: &str, sort: &Sort) -> Vec<Rule> {
    let (tokens, mut rules) = (tokens(text), Vec::new());
    for (at, name) in tokens.iter().enumerate().filter(|(_, token)| token.text == sort.function) {
        let arguments = arguments(&tokens[at + 1..]);
        let decision = argument(&arguments, "decision", sort.decision_at);
        if matches!(decision, Some([only]) if matches!(string(only.text).as_deref(), Some("prompt" | "forbidden" | "deny")))
        {
            continue;
        }
        let end = arguments.last().and_then(|last| last.last()).unwrap_or(name).place.end;
        let written = &text[name.place.start..end];
        let asking = match decision {
            Some([first, ..]) => {
                let decision_end = decision.and_then(<[_]>::last).map_or(end, |last| last.place.end);
                format!("{}\"prompt\"{}", &text[name.place.start..first.place.start], &text[decision_end..end])
            }
            // It is called under another name.
            _ if arguments.is_empty() => written.into(),
            _ => format!("{written}, decision = \"prompt\""),
        };
        // With what ends it, so that it is not taken for the start of a longer rule.
        let ending = &text[end..text[end..].find(')').map_or(end, |length| end + length + 1)];
        let line = argument(&arguments, sort.subject, 0).and_then(first_match).unwrap_or_default();
        rules.push(Rule { file: file.into(), text: format!("{written}{ending}"), asking: asking + ending, line });
    }
    rules
}

/// Less the comments and the white space.
fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let length = match first {
            '#' => rest.find('\n'),
            '"' | '\'' => string_length(rest),
            _ if is_in_name(first) => rest.find(|character| !is_in_name(character)),
            _ => Some(first.len_utf8()),
        };
        let place = start..start + length.unwrap_or(rest.len());
        start = place.end;
        if first != '#' && first != '\\' && !first.is_whitespace() {
            tokens.push(Token { text: &text[place.clone()], place });
        }
    }
    tokens
}

fn string_length(text: &str) -> Option<usize> {
    let quotes = if text.starts_with("\"\"\"") || text.starts_with("\'\'\'") { &text[..3] } else { &text[..1] };
    let mut length = quotes.len();
    while !text.as_bytes().get(length..)?.starts_with(quotes.as_bytes()) {
        length += if *text.as_bytes().get(length)? == b'\\' { 2 } else { 1 };
    }
    Some(length + quotes.len())
}

/// Nothing unless it is a string on one line whose only escapes are of quotes and backslashes.
fn string(token: &str) -> Option<String> {
    let quote = token.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let mut characters = token[1..].strip_suffix(quote)?.chars();
    let mut value = String::new();
    while let Some(character) = characters.next() {
        value.push(match character {
            '\\' => characters.next().filter(|escaped| matches!(escaped, '"' | '\'' | '\\'))?,
            _ if character == quote => return None,
            _ => character,
        });
    }
    Some(value)
}

/// What stands between the commas of the call or the list that `tokens` start with. Empty if they start with neither.
fn arguments<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let (mut all, mut depth, mut start) = (Vec::new(), 0, 1);
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            _ if depth == 0 => break,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth == 0 || (depth == 1 && token.text == ",") {
            all.extend(Some(&tokens[start..at]).filter(|argument| !argument.is_empty()));
            start = at + 1;
        }
        if depth == 0 {
            break;
        }
    }
    all
}

fn argument<'a>(arguments: &[&'a [Token<'a>]], name: &str, position: usize) -> Option<&'a [Token<'a>]> {
    let is_named = |argument: &&[Token<'_>]| argument.get(1).is_some_and(|second| second.text == "=");
    let named = arguments.iter().copied().filter(is_named).find(|argument| argument[0].text == name);
    named.map(|argument| &argument[2..]).or(arguments.get(position).copied().filter(|argument| !is_named(argument)))
}

/// A pattern is a list of words. A list within it has alternatives for one word.
fn first_match(pattern: &[Token<'_>]) -> Option<String> {
    if let [only] = pattern {
        return string(only.text);
    }
    let is_plain = |token: &Token<'_>| matches!(token.text, "[" | "]" | ",") || string(token.text).is_some();
    let first_word = |item: &&[Token<'_>]| item.iter().find_map(|token| string(token.text));
    let words: Vec<String> = arguments(pattern).iter().filter_map(first_word).collect();
    shlex::try_join(words.iter().map(String::as_str)).ok().filter(|_| pattern.iter().all(is_plain))
}

#[cfg(test)]
mod tests {
    use super::{COMMANDS, allowing_in};

    #[test]
    fn every_rule_that_may_allow_is_found_with_its_first_command() {
        let cases: [(&str, &[&str]); 13] = [
            (r#"prefix_rule(pattern = ["gh", ['pr', "issue"], "a \"]"], match = ["x"])"#, &[r#"gh pr 'a "]'"#]),
            (r#"prefix_rule(pattern = words, match = ["x"])"#, &[""]),
            (r#"prefix_rule(["git", verb])"#, &[""]),
            (r#"prefix_rule(["git"] + more)"#, &[""]),
            (r#"prefix_rule(["a"], justification = "our decision", match = ["a"])"#, &["a"]),
            ("prefix_rule([\"a\"])\n# decision = \"prompt\"", &["a"]),
            ("prefix_rule(\n# pattern = [\"b\"], decision = \"prompt\",\npattern = [\"a\"],\n)", &["a"]),
            (r##"x = "#"; prefix_rule (["a"])"##, &["a"]),
            (r#"prefix_rule(["a"], decision = "prompt" if strict else "allow")"#, &["a"]),
            ("allow = prefix_rule\nallow([\"a\"])", &[""]),
            (r#"prefix_rule(["a"], "forbidden"); prefix_rule(["b"], decision='prompt')"#, &[]),
            ("# prefix_rule([\"a\"])\n\"\"\"It's\nprefix_rule([\"b\"])\"\"\"", &[]),
            ("prefix_rule([\"é\\", &[""]),
        ];
        for (text, lines) in cases {
            assert_eq!(
                allowing_in("", text, &COMMANDS).iter().map(|rule| &*rule.line).collect::<Vec<_>>(),
                lines,
                "{text}"
            );
        }
    }

    #[test]
    fn only_the_decision_changes_in_a_rule_that_asks() {
        for (text, asking) in [
            (r#"prefix_rule(["a"])"#, r#"prefix_rule(["a"], decision = "prompt")"#),
            ("prefix_rule(\n  [\"a\"],\n)", "prefix_rule(\n  [\"a\"], decision = \"prompt\",\n)"),
            (r#"prefix_rule(["decision", "allow"], "allow")"#, r#"prefix_rule(["decision", "allow"], "prompt")"#),
        ] {
            let rule = allowing_in("", text, &COMMANDS).remove(0);
            assert_eq!((&*rule.text, &*rule.asking), (text, asking));
        }
    }
}
