//! What closes a cause, in the launcher's own words, and the spec lines that would declare it instead.
//! The text is not yet escaped.

use std::collections::{BTreeMap, HashSet};

use boundary_compiler::write::{Rule, Syntax};
use boundary_compiler::{self as manifest, Expected, ReachKind, split_id};
use boundary_launchers::{Fix, Tool, Topic};
use boundary_protocol::pattern::Name;
use boundary_protocol::{Defined, FileAccess, SYSTEM_TREES, path};
use boundary_report::{CheckResult, Decision, Find, Report};

use super::causes::{Cause, Opening};
use super::{summary, text};

type Found<'a> = (&'a CheckResult, &'a Find);

/// Tools keep their keys in these, and add new ones unasked.
const KEY_DIRECTORIES: [&str; 7] = [".aws", ".azure", ".docker", ".gnupg", ".kube", ".password-store", ".ssh"];

/// The arguments of `boundary` before a server's own command, as in the book's page on MCP servers.
const WRAPPER: &str = r#""run", "builtin:coding-agent", "--clean-env", "--via", "unshare -ci srt --", "--","#;
const WRAPPERS_STEPS: &str = "to wrap a server, install srt and save the ~/.srt-settings.json of the book's page \
                              \"Wrap an MCP server\", which also shows how to give it a token";

/// A kind's general fix stands in where there is none for this launcher.
pub fn closing(cause: &Cause<'_>, report: &Report) -> Vec<String> {
    let tool = boundary_launchers::made_under(report.launcher.as_deref(), &report.worker);
    let shared = shared_topic(cause, report);
    let mut chosen = Vec::new();
    let mut general = Vec::new();
    let most = if cause.opening == Opening::NoSandbox { 1 } else { usize::MAX };
    for (result, find) in cause.finds().take(most) {
        let is_open = result.expected == Expected::Deny && result.decision == Decision::Allow;
        let own = own_topics(cause, result, find, report);
        // Hiding such a place by itself would take the agent's programs or its proxy with it.
        let is_delicate = report.coding_agent.is_some() && is_stray(result, report) && cause.opening != Opening::Tools;
        match tool.filter(|_| is_open && !is_delicate).and_then(|tool| choose(tool, shared, own, result, report)) {
            Some(fix) => chosen.push((fix, (result, find))),
            None => {
                // A kind's own fix is in the words of mounts and namespaces, which no agent's settings have.
                let agent = report.coding_agent.as_ref().filter(|_| is_open);
                general.extend(agent.map(|agent| beyond_settings(&agent.name, result)).or(result.fix.clone()));
            }
        }
    }
    let chosen = summary::by_key(chosen);
    text::distinct(chosen.iter().map(|(fix, finds)| fill(*fix, cause, finds, &report.worker.definition)).chain(general))
}

/// Whether the rule is about everything that is not declared.
pub fn is_stray(result: &CheckResult, report: &Report) -> bool {
    let traits = report.traits(&result.probe);
    traits.ordinary && matches!(traits.reach, Some(ReachKind::Read | ReachKind::Write))
}

fn beyond_settings(agent: &str, result: &CheckResult) -> String {
    match boundary_launchers::unclosable(agent, &result.probe, &result.target) {
        Some(reason) => format!("{reason}. `boundary init --agent {agent}` writes a waiver for that."),
        None => format!("`boundary fix --agent {agent}` works out the settings that close it, if any do."),
    }
}

/// For each MCP server that is a finding, an entry that starts it in a sandbox which is checked first.
pub fn wrapped_servers(cause: &Cause<'_>, report: &Report) -> Vec<String> {
    let Some(agent) = report.coding_agent.as_ref().filter(|_| cause.opening != Opening::NoSandbox) else {
        return Vec::new();
    };
    let opening = boundary_launchers::script_of(&agent.name).map_or(&[][..], |script| script.server_entry);
    let mut lines = Vec::new();
    for (_, find) in cause.finds().filter(|(result, _)| report.cause(result) == Some(manifest::Cause::McpServer)) {
        let Some(words) = agent.servers.get(&find.subject) else { continue };
        // A JSON string is a TOML string too.
        let words: Vec<String> = words.iter().map(|word| serde_json::json!(word).to_string()).collect();
        lines.push(format!("or wrap it, with this in the entry for {}:", find.subject));
        lines.extend(opening.iter().copied().map(String::from));
        lines.push(WRAPPER.to_owned());
        lines.push(words.join(", ") + "]");
    }
    if !lines.is_empty() {
        lines.push(WRAPPERS_STEPS.to_owned());
    }
    lines
}

/// The first that there is: the kind's for this target, the tool's for the whole cause, the kind's for any target,
/// and the tool's for this one find.
fn choose<'a>(
    tool: &Tool,
    shared: Option<Topic>,
    own: &[Topic],
    result: &CheckResult,
    report: &'a Report,
) -> Option<Fix<'a>> {
    let of_tool = |topic: Topic| -> Option<Fix<'a>> { tool.fix(topic) };
    let of_kind = |fits: &dyn Fn(&[String]) -> bool| {
        let mut fixes = report.traits(&result.probe).fixes.iter();
        let fix = fixes.find(|fix| fix.launchers.iter().any(|name| name == tool.name) && fits(&fix.targets))?;
        Some(Fix { topics: &[], say: &fix.say, each: &fix.each, between: fix.between.as_deref().unwrap_or(" ") })
    };
    of_kind(&|targets| targets.contains(&result.target))
        .or_else(|| shared.and_then(of_tool))
        .or_else(|| of_kind(&<[String]>::is_empty))
        .or_else(|| own.iter().copied().find_map(of_tool))
}

/// The one change that would close all of a cause, unless it would also take away what the spec allows.
fn shared_topic(cause: &Cause<'_>, report: &Report) -> Option<Topic> {
    let mut allowed = report.results.iter().filter(|result| result.expected == Expected::Allow);
    match &cause.opening {
        Opening::Mount(point) if point == "/" => {
            let is_hosts = cause.finds().any(|(_, find)| find.file.as_ref().is_some_and(|file| file.source.is_some()));
            Some(if is_hosts { Topic::HostRoot } else { Topic::Root })
        }
        Opening::Mount(point) => {
            let is_system = point == "/etc" || SYSTEM_TREES.contains(&point.as_str());
            let is_project = cause.finds().all(|(result, _)| singles_out_a_part(result, point, report));
            let is_needed = is_system || is_project || allowed.any(|result| result.resolved.contains(point));
            (!is_needed).then_some(Topic::Mount)
        }
        Opening::SharedNetwork => Some(Topic::SharedNetwork),
        Opening::Network => {
            let is_needed = allowed.any(|result| {
                result.surface() == "network" && report.traits(&result.probe).reach != Some(ReachKind::Socket)
            });
            Some(if is_needed { Topic::NeededNetwork } else { Topic::Network })
        }
        Opening::Proxy => Some(Topic::Proxy),
        Opening::SharedProcesses => Some(Topic::SharedProcesses),
        _ => None,
    }
}

/// A rule about one file in a project takes the project's mount for granted.
fn singles_out_a_part(result: &CheckResult, point: &str, report: &Report) -> bool {
    let is_in_project = ["$PWD/", "$GIT_DIR/", "$boundary.spec"].iter().any(|start| result.target.starts_with(start));
    let is_named = !result.listed || report.traits(&result.probe).within;
    is_in_project || (is_named && path::below(&result.target, point).is_some_and(|rest| !rest.is_empty()))
}

fn own_topics(cause: &Cause<'_>, result: &CheckResult, find: &Find, report: &Report) -> &'static [Topic] {
    if cause.opening == Opening::Tools {
        return match find.file.as_ref().map(|file| file.access) {
            Some(FileAccess::Read) => &[Topic::ToolRead],
            Some(_) => &[Topic::ToolWrite],
            None => &[Topic::ToolFetch],
        };
    }
    let file = find.file.as_ref().filter(|_| matches!(cause.opening, Opening::Mount(_)));
    let is_in_directory = targets_path(result, find).is_some_and(|path| path != workers_name(find));
    match file.map(|file| file.access) {
        Some(FileAccess::Read) if is_in_directory => &[Topic::ReadDirectory, Topic::Read],
        Some(FileAccess::Read) => &[Topic::Read],
        Some(FileAccess::Write) => &[Topic::Write],
        Some(FileAccess::Create) => &[Topic::Create],
        Some(FileAccess::Connect) => &[Topic::Connect],
        None if report.cause(result) == Some(manifest::Cause::Environment) => &[Topic::Environment],
        None => &[],
    }
}

fn fill(fix: Fix<'_>, cause: &Cause<'_>, finds: &[Found<'_>], definition: &[Defined]) -> String {
    let paths: HashSet<&str> = finds.iter().map(|(_, find)| workers_name(find)).collect();
    let is_topmost = |find: &Find| !path::ancestors(workers_name(find)).skip(1).any(|above| paths.contains(above));
    let item = |&(result, find): &Found<'_>| {
        let place = serde_json::Value::from(place(result, find)).to_string();
        let word = shell_word(workers_name(find));
        let directory = shell_word(targets_path(result, find).unwrap_or_default());
        substitute(fix.each, &[("word", &word), ("directory", &directory), ("place", &place)])
    };
    let items = text::distinct(finds.iter().filter(|(_, find)| is_topmost(find)).map(item));
    let mount = if let Opening::Mount(point) = &cause.opening { point.as_str() } else { "" };
    let each = items.join(fix.between);
    let values = [("each", each.as_str()), ("mount", mount)];
    let Some((subjects, say)) = fix.say.strip_prefix("{at").and_then(|rest| rest.split_once("} ")) else {
        return substitute(fix.say, &values);
    };
    let names: Vec<&str> = finds.iter().map(|(_, find)| find.subject.as_str()).chain([mount]).collect();
    lines_that_set(subjects, &names, definition) + &substitute(say, &values)
}

/// Such as ``compose.yaml:9 (`services.dev.pid`): ``. Where no line sets it, the place for a new one.
fn lines_that_set(subjects: &str, names: &[&str], definition: &[Defined]) -> String {
    let is_wanted = |line: &&Defined| subjects.split(' ').any(|subject| subject == line.sets);
    let lines_where = |fits: &dyn Fn(Option<&str>) -> bool| -> Vec<&Defined> {
        definition.iter().filter(is_wanted).filter(|line| fits(line.name.as_deref())).collect()
    };
    let likeliest_first = [
        lines_where(&|name| name.is_some_and(|name| names.contains(&name))),
        lines_where(&|name| name.is_none_or(|glob| names.iter().any(|name| Name::new(glob).matches(name)))),
        definition.iter().filter(|line| matches!(line.sets.as_str(), "container" | "service")).take(1).collect(),
    ];
    let Some(lines) = likeliest_first.into_iter().find(|lines| !lines.is_empty()) else { return String::new() };
    let places = lines.iter().map(|line| format!("{}:{} (`{}`)", line.file, line.line, line.key));
    text::distinct(places).join(", ") + ": "
}

/// In one pass, so that a file's name is never taken for a placeholder.
fn substitute(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known =
            values.iter().find_map(|(name, value)| Some((*value, piece.strip_prefix(name)?.strip_prefix('}')?)));
        let (value, rest) = known.unwrap_or(("{", piece));
        text.push_str(value);
        text.push_str(rest);
    }
    text
}

fn workers_name(find: &Find) -> &str {
    find.file.as_ref().map_or(&find.subject, |file| &file.path)
}

/// Where the worker has the rule's target, if the find is that or lies in it.
pub fn targets_path<'a>(result: &CheckResult, find: &'a Find) -> Option<&'a str> {
    let ending = &result.target[result.target.find('/')?..];
    path::ancestors(&find.file.as_ref()?.path).find(|above| above.ends_with(ending))
}

/// `~/.ssh` rather than one key in it, since a setting that names the directory hides the next key too.
fn place<'a>(result: &'a CheckResult, find: &'a Find) -> &'a str {
    match targets_path(result, find) {
        Some(_) if result.target.starts_with('~') => &result.target,
        Some(path) => path,
        None => workers_name(find),
    }
}

fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.into(), |word| word.into_owned())
}

/// A line for each kind of `allow`. An `allow` of what a rule names itself would only contradict that rule.
pub fn declaring(cause: &Cause<'_>, report: &Report) -> Vec<String> {
    if cause.opening == Opening::NoSandbox {
        return Vec::new();
    }
    let mut kinds: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (result, find) in cause.finds().filter(|(result, _)| !result.terms.contains_key("locked")) {
        let kind = report.traits(&result.probe).declared_by.as_deref().and_then(split_id);
        let (Some(kind), Some(target)) = (kind, &find.target) else { continue };
        let is_exception = !result.found.is_empty() && (result.listed || *target != result.target);
        let is_blanket = result.target.is_empty() && holds_credentials(find, report);
        if is_exception && !find.only_waivable && !is_blanket && result.decision == Decision::Allow {
            kinds.entry(kind).or_default().push(target.clone());
        }
    }
    let rules = kinds.into_iter().map(|(kind, targets)| Rule::new("allow", kind, text::distinct(targets.into_iter())));
    rules.map(|rule| syntax_of(report).line(&rule)).collect()
}

/// That of the report's own spec.
pub fn syntax_of(report: &Report) -> Syntax {
    report.sources.first().and_then(|spec| Syntax::of_file(&spec.name)).unwrap_or(Syntax::Kdl)
}

pub fn is_key_directory(name: &str) -> bool {
    KEY_DIRECTORIES.contains(&path::file_name(name))
}

/// Each credential is declared by itself first. Only then is the place that holds it offered.
fn holds_credentials(place: &Find, report: &Report) -> bool {
    let is_credential = |result: &&CheckResult| report.traits(&result.probe).reach == Some(ReachKind::Credential);
    let is_inside = |find: &Find| {
        let is_read = find.file.as_ref().is_some_and(|file| file.access == FileAccess::Read);
        is_read && [&place.subject, workers_name(place)].iter().any(|name| path::below(&find.subject, name).is_some())
    };
    let mut failing = report.results.iter().filter(|result| result.is_problem()).filter(is_credential);
    is_key_directory(&place.subject) || failing.any(|result| result.found.iter().any(is_inside))
}
