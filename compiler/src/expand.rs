//! Statements to rules: kinds looked up, options checked, variables and default lists expanded.

use std::collections::BTreeMap;

use boundary_protocol::{Endpoint, path};
use ipnet::IpNet;
use itertools::Itertools;

use crate::kind::{COMMON_OPTIONS, Entry, Kind};
use crate::limits::{CHECK_BYTES, CHECKS};
use crate::load::{Inputs, SpecFiles};
use crate::plan::Expected;
use crate::problem::{Code, Problem};
use crate::source::{Span, without_password};
use crate::spec::{self, Statement};
use crate::syntax::Word;
use crate::target;
use crate::variables::Variables;
use crate::vocabulary::{OptionType, Severity, TargetType};

pub(crate) struct Rule<'a> {
    pub kind: &'a Kind,
    /// Nothing for a waiver.
    pub expected: Option<Expected>,
    /// Of the kind's name.
    pub span: Span,
    /// Empty for a waiver of the whole kind.
    pub targets: Vec<Target>,
    pub options: BTreeMap<String, String>,
    /// Further claims on the same targets, by the option that makes them.
    pub facets: Vec<(String, Expected)>,
    pub reason: Option<String>,
    pub until: Option<Word>,
    pub severity: Severity,
    /// Those of each `use` that leads to it, and its own. Each belongs to the file that it is written in.
    pub locks: Vec<Span>,
    pub must_be_witnessed: bool,
    pub needs_some_witness: bool,
    pub skip_without_via: bool,
}

impl Rule<'_> {
    /// Each check gets its own copy of the rule's text.
    fn bytes(&self, targets: &[Target]) -> usize {
        let shared: usize = self.options.values().chain(&self.reason).map(String::len).sum();
        let own = |target: &Target| -> usize {
            target.options.values().chain(&target.template).chain([&target.text]).map(String::len).sum()
        };
        targets.iter().map(|target| shared + own(target)).sum()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Target {
    pub text: String,
    pub template: Option<String>,
    pub span: Span,
    pub listed: bool,
    pub options: BTreeMap<String, String>,
}

pub(crate) fn rules<'a>(specs: &SpecFiles, inputs: &Inputs<'a>, problems: &mut Vec<Problem>) -> Vec<Rule<'a>> {
    let variables = Variables { specs, given: inputs.variables };
    if !problems.iter().any(Problem::is_error) {
        problems.extend(variables.undeclared());
    }
    let mut expander = Expander { variables, problems };
    let (mut rules, mut count, mut bytes) = (Vec::new(), 0, 0);
    for statement in specs.order.iter().flat_map(|&file| &specs.files[file].spec.statements) {
        let is_named = |kind: &&Kind| kind.surface == statement.surface && kind.name == statement.kind.text;
        let Some(kind) = inputs.catalog.kinds().find(is_named) else {
            expander.problems.push(unknown_kind(statement, inputs));
            continue;
        };
        let rule = expander.rule(kind, statement);
        count += rule.targets.len() * (1 + rule.facets.len());
        bytes += rule.bytes(&rule.targets);
        if count > CHECKS || bytes > CHECK_BYTES {
            let limit = if count > CHECKS { format!("{CHECKS} checks") } else { format!("{} MiB", CHECK_BYTES >> 20) };
            let problem = Problem::new(Code::Limit, format!("the spec expands past the limit of {limit}"));
            expander.problems.push(problem.at(rule.span, "at this rule"));
            return Vec::new();
        }
        // A rule whose every target was a mistake must not pass for one that names none.
        if !rule.targets.is_empty() || statement.targets.is_empty() {
            rules.push(rule);
        }
    }
    rules
}

fn unknown_kind(statement: &Statement, inputs: &Inputs<'_>) -> Problem {
    let (name, surface) = (&statement.kind.text, statement.surface);
    let problem =
        Problem::new(Code::UnknownKind, format!("`{}` has no kind `{}`", surface.name(), without_password(name)));
    let problem = problem.at(statement.kind.span, "unknown kind");
    match inputs.catalog.kinds().find(|kind| kind.name == *name) {
        Some(kind) => problem.help(format!("did you mean to put it under `{}`?", kind.surface.name())),
        None => {
            problem.choices(name, inputs.catalog.kinds().filter(|kind| kind.surface == surface).map(|kind| &*kind.name))
        }
    }
}

struct Expander<'a> {
    variables: Variables<'a>,
    problems: &'a mut Vec<Problem>,
}

impl Expander<'_> {
    fn rule<'k>(&mut self, kind: &'k Kind, statement: &Statement) -> Rule<'k> {
        let file = statement.kind.span.source;
        let mut rule = Rule {
            kind,
            expected: statement.expected,
            span: statement.kind.span,
            targets: Vec::new(),
            options: BTreeMap::new(),
            facets: Vec::new(),
            reason: None,
            until: None,
            severity: kind.severity,
            locks: self.variables.specs.files[file].locks.clone(),
            must_be_witnessed: false,
            needs_some_witness: false,
            skip_without_via: false,
        };
        // The lock comes first, because it governs the variables in the other options.
        let (locks, others): (Vec<_>, Vec<_>) = statement.options.iter().partition(|(key, _)| key.text == "locked");
        for (key, value) in locks.into_iter().chain(others) {
            if let Err(problem) = self.option(&mut rule, key, value) {
                self.problems.push(problem);
            }
        }
        self.require_options(&rule, statement);
        let mut bytes = 0;
        for word in &statement.targets {
            let targets = self.targets(&rule, word).map_err(|problem| self.problems.push(problem)).unwrap_or_default();
            bytes += rule.bytes(&targets) * rule.kind.within.len().max(1);
            rule.targets.extend(targets);
            if rule.targets.len() > CHECKS || bytes > CHECK_BYTES {
                break;
            }
        }
        if rule.expected.is_some() {
            self.add_listed(&mut rule, statement.targets.is_empty());
            self.share_samples(&mut rule, statement);
        }
        // A narrower `deny` weakens nothing, so a `use` locks only the variables of a rule that denies nothing.
        if rule.expected == Some(Expected::Allow) && rule.facets.is_empty() {
            rule.locks.retain(|lock| lock.source == file);
        }
        rule
    }

    fn require_options(&mut self, rule: &Rule<'_>, statement: &Statement) {
        let lacks = |name: &str| {
            !statement.options.iter().any(|(key, value)| key.text == name && !value.text.trim().is_empty())
        };
        if rule.expected.is_none() {
            let missing = ["reason", "until"].into_iter().filter(|name| lacks(name)).join("` and `");
            if !missing.is_empty() {
                let problem =
                    Problem::new(Code::Waiver, format!("this waiver needs `{missing}`")).at(rule.span, "here");
                self.problems.push(problem.help("say why and for how long: reason=\"...\" until=\"YYYY-MM-DD\""));
            }
            return;
        }
        for (name, _) in rule.kind.options.iter().filter(|(name, option)| option.required && lacks(name)) {
            let problem = Problem::new(Code::BadValue, format!("`{}` needs the option `{name}`", rule.kind.name));
            self.problems.push(problem.at(rule.span, "here").help(format!("for example: {}", rule.kind.example)));
        }
    }

    fn option(&self, rule: &mut Rule<'_>, key: &Word, word: &Word) -> Result<(), Problem> {
        let name = key.text.as_str();
        let value = if name == "reason" { word.text.clone() } else { self.variables.expand(word, &rule.locks)? };
        let bad = || {
            Problem::new(Code::BadValue, format!("`{name}` cannot be `{}`", without_password(&value)))
                .at(word.span, "here")
        };
        let one_of = |choices: &[&'static str]| {
            let position = choices.iter().position(|choice| choice.eq_ignore_ascii_case(&value));
            position.ok_or_else(|| bad().choices(&value, choices.iter().copied()))
        };
        match (name, rule.kind.options.get(name).map(|option| option.of)) {
            ("reason", _) => rule.reason = Some(value),
            ("severity", _) => rule.severity = Severity::ALL[one_of(&["low", "medium", "high", "critical"])?],
            ("locked", _) => rule.locks.extend(spec::lock(&value, word.span)?),
            ("proof", _) => {
                let proof = one_of(&["witnessed", "some", "any"])?;
                (rule.must_be_witnessed, rule.needs_some_witness) = (proof == 0, proof == 1);
            }
            ("without-via", _) => rule.skip_without_via = one_of(&["skip", "unknown"])? == 0,
            ("until", _) if rule.expected == Some(Expected::Deny) => {
                return Err(bad().help("a `deny` does not expire; `until` belongs on `allow` and `waive`"));
            }
            ("until", _) if value.len() == 10 && humantime::parse_rfc3339(&format!("{value}T00:00:00Z")).is_ok() => {
                rule.until = Some(Word { text: value, span: word.span });
            }
            ("until", _) => return Err(bad().help("write a real date as YYYY-MM-DD")),
            (_, Some(OptionType::Claim)) => {
                rule.facets.push((name.into(), [Expected::Allow, Expected::Deny][one_of(&["allow", "deny"])?]))
            }
            (_, Some(OptionType::Text)) => drop(rule.options.insert(name.into(), value)),
            (_, Some(OptionType::Duration)) => {
                let duration = humantime::parse_duration(&value)
                    .map_err(|_| bad().help("write a duration such as 90m, 12h or 30d"))?;
                rule.options.insert(name.into(), duration.as_secs().to_string());
            }
            (_, Some(OptionType::Endpoints)) => {
                let words = value.split([' ', ',']).filter(|word| !word.is_empty());
                let endpoints: Result<Vec<_>, _> =
                    words.map(|word| Endpoint::parse(word, None).map(|to| to.to_string())).collect();
                let endpoints = endpoints.map_err(|cause| bad().help(format!("{cause}; write host:port")))?;
                rule.options.insert(name.into(), endpoints.join(" "));
            }
            (_, None) => {
                let known = COMMON_OPTIONS.into_iter().chain(rule.kind.options.keys().map(String::as_str));
                let problem = Problem::new(Code::UnknownName, format!("`{}` has no option `{name}`", rule.kind.name));
                let known = known.chain((name != "targets").then_some("targets"));
                return Err(problem.at(key.span, "unknown option").choices(name, known));
            }
        }
        Ok(())
    }

    fn targets(&self, rule: &Rule<'_>, word: &Word) -> Result<Vec<Target>, Problem> {
        let (kind, text) = (rule.kind, self.variables.expand(word, &rule.locks)?);
        let template = word.text.contains("${").then(|| without_password(&word.text));
        let too_many =
            || Problem::new(Code::Limit, "these braces expand past the limit of 256 targets").at(word.span, "here");
        let entry = |text: &str| kind.always.iter().chain(&kind.defaults).find(|entry| entry.target == text);
        let mut targets = Vec::new();
        for text in target::alternatives(&text).ok_or_else(too_many)? {
            let normal = if entry(&text).is_some() {
                Ok(text.clone())
            } else if rule.expected == Some(Expected::Allow) && target::is_wildcard(kind, &text) {
                target::normalise_wildcard(&text)
            } else if rule.expected.is_none() && kind.is_open_ended() {
                target::normalise_find(kind, &text)
            } else {
                target::normalise(kind, &text)
            };
            let text = normal.map_err(|(cause, help)| {
                let message = format!("`{}` is not a target for `{}`: {cause}", without_password(&text), kind.name);
                Problem::new(Code::BadTarget, message).at(word.span, "here").help(help)
            })?;
            // Naming an entry of the list keeps what the list knows about it.
            let options = entry(&text).map(|entry| entry.options.clone()).unwrap_or_default();
            targets.push(Target { text, template: template.clone(), span: word.span, listed: false, options });
        }
        Ok(targets)
    }

    fn add_listed(&mut self, rule: &mut Rule<'_>, names_none: bool) {
        let (kind, span) = (rule.kind, rule.span);
        let listed = |entry: &Entry| Target {
            text: entry.target.clone(),
            template: None,
            span,
            listed: true,
            options: entry.options.clone(),
        };
        if !kind.within.is_empty() && rule.expected == Some(Expected::Deny) {
            let below = |root: Target| {
                kind.within.iter().map(move |entry| {
                    let mut target = listed(entry);
                    target.options.insert("root".into(), root.text.clone());
                    let template = root.template.as_ref().map(|template| path::join(template, &entry.target));
                    Target { text: path::join(&root.text, &entry.target), template, span: root.span, ..target }
                })
            };
            rule.targets = std::mem::take(&mut rule.targets).into_iter().flat_map(below).collect();
        }
        if names_none {
            rule.targets.extend(kind.defaults.iter().map(listed));
        }
        if names_none || rule.expected == Some(Expected::Deny) {
            rule.targets.extend(kind.always.iter().map(listed));
        }
        if names_none && kind.target == TargetType::None {
            rule.targets.push(Target { span, ..Target::default() });
        } else if names_none && rule.targets.is_empty() {
            let problem = Problem::new(Code::BadTarget, format!("`{}` needs a target", kind.name));
            self.problems.push(problem.at(span, "here").help(format!("for example: {}", kind.example)));
        }
    }

    /// Tells each range its CIDRs, and gives it the endpoints of the rule's options that lie in it.
    fn share_samples(&mut self, rule: &mut Rule<'_>, statement: &Statement) {
        if rule.kind.target != TargetType::Range {
            return;
        }
        let lies_in = |target: &Target, sample: &str| {
            let address = target::endpoint(sample).and_then(|to| to.address());
            address.is_none_or(|address| target::ranges(&target.text).iter().any(|range| range.contains(&address)))
        };
        for (key, word) in &statement.options {
            let is_endpoints =
                rule.kind.options.get(&key.text).is_some_and(|option| option.of == OptionType::Endpoints);
            let Some(samples) = is_endpoints.then(|| rule.options.remove(&key.text)).flatten() else { continue };
            for stray in samples.split(' ').filter(|sample| !rule.targets.iter().any(|target| lies_in(target, sample)))
            {
                let problem =
                    Problem::new(Code::BadValue, format!("{stray} is not in the range, so it proves nothing about it"));
                self.problems.push(problem.at(word.span, "here").help("name a live service inside the range"));
            }
            for target in &mut rule.targets {
                let own = samples.split(' ').filter(|sample| lies_in(target, sample)).join(" ");
                target.options.insert(key.text.clone(), own);
            }
        }
        for target in &mut rule.targets {
            let ranges = target::ranges(&target.text);
            let first_host = |range: &IpNet| range.hosts().find(|&host| host != range.network());
            let first = ranges.iter().map(|range| first_host(range).unwrap_or(range.network())).join(" ");
            target.options.extend([("first".into(), first), ("ranges".into(), ranges.iter().join(" "))]);
        }
    }
}
