//! Writes spec text, in either syntax. Whatever a target, a reason or a comment holds stays text.

use boundary_protocol::path::escaped_byte;
use boundary_protocol::text::{is_unsafe, plain};

use crate::vocabulary::Surface;

#[derive(Clone)]
pub struct Rule {
    pub surface: Surface,
    /// `allow`, `deny` or `waive`.
    pub verb: &'static str,
    pub kind: String,
    pub targets: Vec<String>,
    pub options: Vec<(&'static str, String)>,
    /// For the line above it.
    pub comment: Option<String>,
    /// It is written as a comment, for the user to enable.
    pub is_offered: bool,
}

impl Rule {
    pub fn new(verb: &'static str, (surface, kind): (Surface, &str), targets: Vec<String>) -> Self {
        Self { surface, verb, kind: kind.into(), targets, options: Vec::new(), comment: None, is_offered: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Kdl,
    Yaml,
}

impl Syntax {
    /// Nothing if the name does not tell.
    pub fn of_file(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "yaml" | "yml" | "json" => Some(Self::Yaml),
            "kdl" => Some(Self::Kdl),
            _ => None,
        }
    }

    /// The spec's name, what it uses, and its variables.
    pub fn header(self, name: &str, uses: &[String], variables: &[(&str, String)]) -> String {
        let (name, uses) = (self.quoted(name), self.all_quoted(uses));
        let mut text = match self {
            Self::Kdl => format!("boundary {name} version=1\n"),
            Self::Yaml => format!("boundary: {name}\nversion: 1\n"),
        };
        match self {
            _ if uses.is_empty() => {}
            Self::Kdl => text += &format!("\nuse {uses}\n"),
            Self::Yaml => text += &format!("\nuse: [{uses}]\n"),
        }
        if self == Self::Yaml && !variables.is_empty() {
            text += "vars:\n";
        }
        for (name, value) in variables {
            text += &match self {
                Self::Kdl => format!("var {name} {}\n", self.quoted(value)),
                Self::Yaml => format!("  {name}: {}\n", self.quoted(value)),
            };
        }
        text
    }

    pub fn comment(self, text: &str) -> String {
        format!("{} {}\n", if self == Self::Kdl { "//" } else { "#" }, plain(text))
    }

    /// A block for each surface. Each starts with a line break, since the text before it may end without one.
    pub fn blocks(self, rules: &[Rule]) -> String {
        let (opening, indent, bullet, comment, closing) = match self {
            Self::Kdl => (" {", "    ", "", "// ", "}\n"),
            Self::Yaml => (":", "  ", "- ", "# ", ""),
        };
        let mut text = String::new();
        for &surface in Surface::ALL.iter().filter(|&&surface| rules.iter().any(|rule| rule.surface == surface)) {
            text += &format!("\n{}{opening}\n", surface.name());
            for rule in rules.iter().filter(|rule| rule.surface == surface) {
                text.extend(rule.comment.iter().map(|words| format!("{indent}{}", self.comment(words))));
                text += &format!("{indent}{}{bullet}{}\n", if rule.is_offered { comment } else { "" }, self.rule(rule));
            }
            text += closing;
        }
        text
    }

    /// A rule and its surface, on one line.
    pub fn line(self, rule: &Rule) -> String {
        match self {
            Self::Kdl => format!("{} {{ {}; }}", rule.surface.name(), self.rule(rule)),
            Self::Yaml => format!("{}: [{}]", rule.surface.name(), self.rule(rule)),
        }
    }

    fn rule(self, Rule { verb, kind, targets, options, .. }: &Rule) -> String {
        let targets = (!targets.is_empty()).then(|| self.all_quoted(targets));
        let mut parts = Vec::new();
        match self {
            Self::Kdl => {
                parts.push(format!("{verb} {kind}"));
                parts.extend(targets);
                parts.extend(options.iter().map(|(name, value)| format!("{name}={}", self.quoted(value))));
                parts.join(" ")
            }
            Self::Yaml => {
                parts.push(format!("{verb}: {kind}"));
                parts.extend(targets.map(|targets| format!("targets: [{targets}]")));
                parts.extend(options.iter().map(|(name, value)| format!("{name}: {}", self.quoted(value))));
                format!("{{{}}}", parts.join(", "))
            }
        }
    }

    fn all_quoted(self, texts: &[String]) -> String {
        let quoted: Vec<String> = texts.iter().map(|text| self.quoted(text)).collect();
        quoted.join(if self == Self::Kdl { " " } else { ", " })
    }

    /// Whatever could disturb a terminal, or be a command to a CI runner, is spelt as an escape.
    fn quoted(self, text: &str) -> String {
        let mut quoted = String::from('"');
        for character in text.chars() {
            let is_unseen = is_unsafe(character) || character == '\u{feff}' || escaped_byte(character).is_some();
            match (character, self) {
                ('"' | '\\', _) => quoted.extend(['\\', character]),
                _ if !(is_unseen || character == '[' && quoted.ends_with("##")) => quoted.push(character),
                (_, Self::Kdl) => quoted.extend(character.escape_unicode()),
                (_, Self::Yaml) if character > '\u{ffff}' => quoted += &format!("\\U{:08x}", u32::from(character)),
                (_, Self::Yaml) => quoted += &format!("\\u{:04x}", u32::from(character)),
            }
        }
        quoted + "\""
    }
}
