//! Parses the command line, and refuses slips that would put a secret on the screen or in a report.
//!
//! Errors quote the argument that they are about, so these slips are caught before anything can quote one.

use std::ffi::OsString;
use std::path::Path;

use boundary::{Error, refuse};
use boundary_launchers::CommandLine;
use boundary_signing::holds_private_key;
use clap::Parser;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::args::{Cli, Command};

/// Any other usage error, and `--help`, ends the process as clap does.
pub fn parse() -> Result<Cli, Error> {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    refuse_pasted_key(&words)?;
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            // `run SPEC API_KEY=x agent`, with the `--` forgotten.
            if error.kind() == ErrorKind::UnknownArgument
                && let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidArg)
            {
                refuse_assignment(word)?;
            }
            error.exit()
        }
    };
    match &cli.command {
        Command::Check { probing, .. } => refuse_assignment_as_spec(&probing.spec)?,
        Command::Run { probing, agent, .. } | Command::Drill { probing, agent, .. } => {
            refuse_assignment_as_spec(&probing.spec)?;
            refuse_assignment_as_agent(agent)?;
        }
        _ => {}
    }
    Ok(cli)
}

/// The arguments of the agent and of the launcher may hold a key: boundary passes them on and never shows them.
fn refuse_pasted_key(words: &[String]) -> Result<(), Error> {
    let command = words.iter().find(|word| !word.starts_with('-'));
    let takes_agent = command.is_some_and(|command| command == "run" || command == "drill");
    let options_end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    for (index, word) in words.iter().enumerate() {
        if takes_agent && index > options_end + 1 {
            break;
        }
        let (option, value) =
            if index < options_end { option_and_value(&words[..index], word) } else { (None, word.as_str()) };
        let is_pasted = match option {
            // A value that starts with a hyphen is quoted whole, as an unknown option.
            Some("--via") if !value.starts_with('-') => is_key(&program_of(value)),
            _ => is_key(value),
        };
        if is_pasted {
            refuse!("{}", pasted_key_message(option));
        }
    }
    Ok(())
}

/// Reads `word` as `--option=value`, or as the value of the option just before it.
fn option_and_value<'a>(before: &'a [String], word: &'a str) -> (Option<&'a str>, &'a str) {
    if let Some((option, value)) = word.split_once('=')
        && is_option(option)
    {
        return (Some(option), value);
    }
    let option = before.last().map(String::as_str).filter(|previous| is_option(previous));
    (option, word)
}

/// Strict, because the name is shown: no key is made of small letters alone.
fn is_option(word: &str) -> bool {
    let Some(name) = word.strip_prefix("--") else { return false };
    !name.is_empty() && name.chars().all(|character| character.is_ascii_lowercase() || character == '-')
}

fn is_key(value: &str) -> bool {
    // Without quotes, the shell ends the word in the middle of the key's armour.
    value.starts_with("-----BEGIN") || value.ends_with("-----BEGIN") || holds_private_key(value)
}

/// The launcher's first word, or all of it if it cannot be split.
fn program_of(launcher: &str) -> String {
    CommandLine::parse(launcher).map_or_else(|_| launcher.to_owned(), |line| line.words()[0].clone())
}

fn pasted_key_message(option: Option<&str>) -> String {
    let cause = match option {
        Some(option @ ("--key" | "--trust" | "--bundle" | "--policy" | "--report" | "--out" | "--worker-path")) => {
            format!("{option} takes a file's path, but was given the text of a key")
        }
        Some(option) => format!("the argument after {option} holds the text of a key"),
        None => "an argument holds the text of a key".to_owned(),
    };
    format!("{cause}, which is not shown here. Give a key as its file's path, or put a signing key in BOUNDARY_KEY")
}

/// What comes before the `=` of a word that sets something. A path such as `./a=b` sets nothing.
fn assigned_name(word: &str) -> Option<&str> {
    let (name, _) = word.split_once('=')?;
    if name.contains('/') { None } else { Some(name) }
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// `run API_KEY=x -- agent`, where the word is taken for the spec's file.
fn refuse_assignment_as_spec(spec: &Path) -> Result<(), Error> {
    if spec.exists() { Ok(()) } else { refuse_assignment(&spec.to_string_lossy()) }
}

fn refuse_assignment(word: &str) -> Result<(), Error> {
    let Some(name) = assigned_name(word).filter(|name| is_variable_name(name)) else { return Ok(()) };
    refuse!(
        "unexpected argument `{name}=...`. For a variable of the spec, write `--var {name}=...`; \
         for one of the agent, `-- env {name}=... AGENT`"
    )
}

/// The agent's first word is its name in the signed report.
fn refuse_assignment_as_agent(agent: &[OsString]) -> Result<(), Error> {
    let Some(program) = agent.first() else { return Ok(()) };
    let program = program.to_string_lossy();
    match assigned_name(&program) {
        None => Ok(()),
        Some(name) if is_variable_name(name) => refuse!(
            "`{name}=...` is where the agent's program should be. No shell runs it, so write `-- env {name}=... AGENT`"
        ),
        Some(_) => refuse!(
            "the agent's first word holds `=`. Start with the program, in a word of its own; \
                        if its name does hold `=`, give its path"
        ),
    }
}

#[cfg(test)]
mod tests {
    use boundary_signing::PrivateKey;

    use super::*;

    /// `KEY` in a word stands for a private key's text.
    fn refusal(words: &[&str]) -> Option<String> {
        let key = PrivateKey::from_seed(&[1; 32]).to_pem();
        let words: Vec<String> = words.iter().map(|word| word.replace("KEY", &key)).collect();
        refuse_pasted_key(&words).err().map(|error| error.to_string())
    }

    #[test]
    fn a_pasted_key_is_refused_and_not_quoted() {
        let cases: [&[&str]; 8] = [
            &["KEY"],
            &["check", "--key", "KEY"],
            &["check", "--key=KEY"],
            &["check", "--label", "name=KEY"],
            &["check", "--via", "KEY"],
            &["check", "--key=-----BEGIN", "RSA"],
            &["lint", "--", "spec.kdl", "KEY"],
            &["-v", "run", "--", "KEY"],
        ];
        for words in cases {
            assert!(refusal(words).is_some_and(|message| !message.contains("MC4C")), "{words:?}");
        }
    }

    #[test]
    fn a_key_may_be_passed_on_to_the_agent_or_the_launcher() {
        assert_eq!(refusal(&["run", "--", "env", "NAME=KEY", "agent"]), None);
        assert_eq!(refusal(&["check", "--via", "env NAME='KEY' bwrap"]), None);
    }

    #[test]
    fn an_assignment_as_the_agent_is_named_without_its_value() {
        let message = refuse_assignment_as_agent(&[OsString::from("API_KEY=hidden/value")]).unwrap_err().to_string();
        assert!(message.contains("API_KEY"));
        assert!(!message.contains("hidden"));
        assert!(refuse_assignment_as_agent(&[OsString::from("./a=b")]).is_ok());
    }
}
