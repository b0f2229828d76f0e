//! What an agent's settings say of the ways in which it can act. A command line here may hold a secret.

use boundary_protocol::path;
use boundary_protocol::pattern::Name;
use serde_json::Value;

use super::api::items;

/// The name of a command that no setting singles out.
pub const ANY_COMMAND: &str = "any command";

#[derive(Default)]
pub struct Profile {
    /// Who approves its calls, in its own word for that.
    pub mode: String,
    /// A model approves what a person would otherwise be asked.
    pub is_reviewed_by_model: bool,
    /// The directories in which it keeps its state. The first has the user's settings, and the second temporary files.
    pub own: Vec<String>,
    /// The files that decide how it next starts, whether they exist or not.
    pub settings: Vec<String>,
    /// Patterns for what the settings open to its file tools.
    pub places: Vec<String>,
    /// Patterns for the files that it edits unasked, and those for which it always asks.
    pub editable: Vec<String>,
    pub guarded: Vec<String>,
    /// A host and port for each entry of its sandbox's allow list.
    pub hosts: Vec<String>,
    /// A command may ask to run outside the sandbox.
    pub allows_retry: bool,
    pub commands: Vec<Command>,
    /// Only those that are on.
    pub servers: Vec<Server>,
    pub hooks: Vec<Hook>,
    /// A hook that could approve a call is not run, as the project is not trusted.
    pub has_untried_approver: bool,
}

/// A command that the settings exempt from the sandbox, or approve.
#[derive(Clone, PartialEq)]
pub struct Command {
    pub name: String,
    pub line: String,
    pub is_exempt: bool,
}

impl Command {
    pub(crate) fn new(line: &str, is_exempt: bool) -> Self {
        // Later words, and odd ones, could be secrets.
        let is_plain =
            |word: &&str| word.len() <= 20 && word.chars().all(|it| it.is_alphabetic() || "-_./".contains(it));
        let words = words_from_program(line);
        let program = words.first().map_or("a command", String::as_str);
        let name: Vec<&str> =
            std::iter::once(program).chain(words.get(1).map(String::as_str).filter(is_plain)).collect();
        Self { name: name.join(" "), line: line.into(), is_exempt }
    }
}

/// A shell command's words, less the variables that it sets first. Empty if it is not sure where those end.
fn words_from_program(line: &str) -> Vec<String> {
    let mut words = shlex::split(line).unwrap_or_default();
    // A whole command that was quoted as one word may hold a secret.
    words.truncate(words.iter().position(|word| word.contains(' ') && !word.contains('=')).unwrap_or(words.len()));
    let (variables, rest) = words.split_at(words.iter().take_while(|word| word.contains('=')).count());
    if variables.iter().any(|variable| variable.contains(['(', '`', '{'])) { Vec::new() } else { rest.to_vec() }
}

#[derive(Default)]
pub struct Server {
    pub name: String,
    /// Empty for a remote one.
    pub words: Vec<String>,
    /// Where it starts. Empty for the project.
    pub directory: String,
    /// A shell command that gives a remote one's headers, or nothing.
    pub helper: String,
    /// Its tools are denied, but it is started all the same.
    pub offers_no_tool: bool,
}

impl Server {
    /// A `boundary` that comes with the project could be anything.
    pub fn is_gated(&self, project: &str) -> bool {
        let [program, command, ..] = &self.words[..] else { return false };
        let is_installed = program.starts_with('/') && path::below(program, project).is_none();
        command == "run" && (program == "boundary" || (is_installed && path::file_name(program) == "boundary"))
    }
}

pub struct Hook {
    pub event: String,
    pub line: String,
}

impl Hook {
    pub fn program(&self) -> String {
        words_from_program(&self.line).first().map_or("a command", |program| path::file_name(program)).into()
    }
}

/// A string, or those in a list.
pub fn strings(value: &Value) -> Vec<String> {
    value.as_str().into_iter().chain(items(value).iter().filter_map(Value::as_str)).map(String::from).collect()
}

/// Empty if the value is no table.
pub fn members(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn words_of(program: &Value) -> Vec<String> {
    [strings(&program["command"]), strings(&program["args"])].concat()
}

/// From a table of servers by name, which all the agents write alike.
pub fn servers_in(table: &Value) -> Vec<Server> {
    let enabled = members(table).filter(|(_, server)| server.is_object() && server["enabled"] != false);
    let server = |(name, server): (&String, &Value)| {
        let [directory, helper] = ["cwd", "headersHelper"].map(|key| server[key].as_str().unwrap_or_default().into());
        Server { name: name.clone(), words: words_of(server), directory, helper, offers_no_tool: false }
    };
    enabled.map(server).collect()
}

/// From a table that has groups of hooks for each event.
pub fn hooks_in(table: &Value) -> Vec<Hook> {
    let mut found = Vec::new();
    for (event, groups) in members(table) {
        let hooks = items(groups).iter().flat_map(|group| items(&group["hooks"]));
        let lines = hooks.map(|hook| words_of(hook).join(" ")).filter(|line| !line.is_empty());
        found.extend(lines.map(|line| Hook { event: event.clone(), line }));
    }
    found
}

/// A host and port that an entry of an allow list admits.
pub fn sample_host(entry: &str) -> Option<String> {
    let host = entry.replace("**.", "*.").replace("*.", "boundary-sample.");
    Some(boundary_protocol::Endpoint::parse(&host, Some(443)).ok()?.to_string())
}

/// Whether such an entry admits a `HOST:PORT`, or a bare name.
pub fn admits(entry: &str, host: &str) -> bool {
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    Name::new(entry).matches(name) || sample_host(entry).is_some_and(|sample| sample == host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_variable_is_taken_for_a_commands_name() {
        for (line, name) in [
            (r#"AUTH="Bearer secret word" curl -s"#, "curl"),
            ("AUTH=$(echo secret word) curl", "a command"),
            ("AUTH='a secret", "a command"),
            ("'curl -u secret'", "a command"),
        ] {
            assert_eq!(Hook { event: String::new(), line: line.into() }.program(), name);
            assert!(Command::new(line, false).name.starts_with(name), "{line}");
        }
    }
}
