//! Globs, matched one path component at a time so that a walk can follow along.

use std::borrow::Cow;

use crate::path::{components, escaped_byte};

/// The most components that a pattern may have: one bit each in `States`.
pub const MAX_COMPONENTS: usize = 127;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Whether it can match more than one name. An escape is no wildcard.
pub fn is_glob(text: &str) -> bool {
    first_wildcard(text).is_some()
}

fn first_wildcard(text: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = from + text[from..].find(WILDCARDS)?;
        let Some(character) = escaped(&text[at..]) else { return Some(at) };
        from = at + character.len_utf8() + 2;
    }
}

/// Whether a spec would refuse the character, or take it for more than itself.
fn is_special(character: char) -> bool {
    "*?[{$".contains(character) || character.is_control() || escaped_byte(character).is_some()
}

/// The character that the escape at the start of `text` stands for.
fn escaped(text: &str) -> Option<char> {
    let mut rest = text.strip_prefix('[')?.chars();
    let character = rest.next().filter(|&character| is_special(character) || character.is_whitespace())?;
    rest.as_str().starts_with(']').then_some(character)
}

/// The pattern that matches this path or name alone. Each special character becomes a class of one, such as `[*]`.
pub fn escape(path: &str) -> String {
    let mut pattern = String::with_capacity(path.len());
    for (at, character) in path.char_indices() {
        let after = &path[at + character.len_utf8()..];
        let is_at_end = at == 0 || path[..at].ends_with('/') || after.is_empty() || after.starts_with('/');
        if is_special(character) || (is_at_end && character.is_whitespace()) {
            pattern.extend(['[', character, ']']);
        } else {
            pattern.push(character);
        }
    }
    pattern
}

/// The path or name that a pattern without wildcards stands for.
pub fn unescape(pattern: &str) -> Cow<'_, str> {
    if !pattern.contains('[') {
        return Cow::Borrowed(pattern);
    }
    let pieces = pieces(pattern).map(|(piece, is_escape)| if is_escape { &piece[1..piece.len() - 1] } else { piece });
    Cow::Owned(pieces.collect())
}

/// Each escape and each stretch between escapes, and whether it is an escape.
pub fn pieces(mut text: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let whole = text;
        let character = escaped(whole);
        let mut starts = whole.match_indices('[').map(|(at, _)| at);
        let end = match character {
            Some(character) => character.len_utf8() + 2,
            None => starts.find(|&at| escaped(&whole[at..]).is_some()).unwrap_or(whole.len()),
        };
        text = &whole[end..];
        (end > 0).then_some((&whole[..end], character.is_some()))
    })
}

/// The text without its escapes: all of it that can have a special meaning.
pub fn bare(text: &str) -> String {
    pieces(text).filter(|(_, is_escape)| !is_escape).map(|(piece, _)| piece).collect()
}

/// One component. A name that is spelt like the pattern matches too, since real directories
/// are called `[id]`. One with escapes and no wildcard matches a single name.
#[derive(Clone, Debug)]
pub struct Name {
    text: String,
    /// That single name.
    unescaped: Option<String>,
    glob: Option<glob::Pattern>,
}

impl Name {
    pub fn new(text: &str) -> Self {
        let mut single = text.to_owned();
        while single.contains("**") {
            single = single.replace("**", "*");
        }
        let is_glob = is_glob(text);
        Self {
            text: text.into(),
            unescaped: (!is_glob && text.contains('[')).then(|| unescape(text).into_owned()),
            glob: is_glob.then(|| glob::Pattern::new(&single).ok()).flatten(),
        }
    }

    /// The name that it is spelt like.
    fn plain(&self) -> &str {
        self.unescaped.as_deref().unwrap_or(&self.text)
    }

    pub fn matches(&self, name: &str) -> bool {
        if let Some(suffix) = self.text.strip_prefix('*').filter(|suffix| !suffix.contains(WILDCARDS)) {
            return name.ends_with(suffix);
        }
        self.plain() == name || self.glob.as_ref().is_some_and(|glob| glob.matches(name))
    }

    /// Whether it matches whatever `other` matches, as far as their spelling shows.
    pub fn covers(&self, other: &str) -> bool {
        if !is_glob(other) {
            return self.matches(&unescape(other));
        }
        self.text == other || (self.matches(other) && !self.text.contains(['?', '[']))
    }
}

/// The positions in a pattern that some path has led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct States(u128);

impl States {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn positions(self) -> impl Iterator<Item = usize> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let position = (left != 0).then(|| left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            position
        })
    }
}

#[derive(Clone, Debug)]
pub struct Pattern(Vec<Name>);

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self(components(text).take(MAX_COMPONENTS).map(Name::new).collect())
    }

    fn is_deep(&self, position: usize) -> bool {
        self.0.get(position).is_some_and(|name| name.text == "**")
    }

    /// `position`, and those that `**` lets a path skip to.
    fn at(&self, mut position: usize) -> u128 {
        let mut states = 1 << position;
        while self.is_deep(position) {
            position += 1;
            states |= 1 << position;
        }
        states
    }

    fn advance(&self, states: States, accepts: impl Fn(&Name) -> bool) -> States {
        States(states.positions().fold(0, |next, position| match self.0.get(position) {
            Some(_) if self.is_deep(position) => next | self.at(position),
            Some(name) if accepts(name) => next | self.at(position + 1),
            _ => next,
        }))
    }

    pub fn step(&self, states: States, name: &str) -> States {
        self.advance(states, |part| part.matches(name))
    }

    /// Where a path leads from the start.
    pub fn follow(&self, path: &str) -> States {
        components(path).fold(States(self.at(0)), |states, name| self.step(states, name))
    }

    pub fn is_match(&self, states: States) -> bool {
        states.0 >> self.0.len() & 1 == 1
    }

    /// Whether something further down could still match.
    pub fn goes_on(&self, states: States) -> bool {
        states.0 & ((1 << self.0.len()) - 1) != 0
    }

    /// The only name that can come next, if there is just one: no listing is needed then.
    pub fn only_next(&self, states: States) -> Option<&str> {
        let name = self.0.get(states.positions().next()?)?;
        (states.0.is_power_of_two() && name.glob.is_none()).then_some(name.plain())
    }

    /// The shortest rest of the pattern, from these states.
    pub fn rest(&self, states: States) -> String {
        let position = states.positions().filter(|&position| position < self.0.len()).last();
        let rest = self.0[position.unwrap_or(self.0.len())..].iter().map(Name::plain);
        rest.collect::<Vec<_>>().join("/")
    }

    /// Whether `path`, or a directory above it, matches.
    pub fn contains(&self, path: &str) -> bool {
        self.reaches(path, |part, name| part.matches(name))
    }

    /// Whether everything that the pattern `other` names is, or lies in, a match.
    pub fn covers(&self, other: &str) -> bool {
        self.reaches(other, |part, name| name != "**" && part.covers(name))
    }

    fn reaches(&self, path: &str, accepts: impl Fn(&Name, &str) -> bool) -> bool {
        let mut states = States(self.at(0));
        for name in components(path) {
            if self.is_match(states) || states.is_empty() {
                break;
            }
            states = self.advance(states, |part| accepts(part, name));
        }
        self.is_match(states)
    }
}

/// The directories before the first wildcard, as the pattern spells them.
pub fn base(pattern: &str) -> &str {
    match first_wildcard(pattern).map(|wildcard| pattern[..wildcard].rfind('/')) {
        None => pattern,
        Some(Some(0)) => "/",
        Some(slash) => &pattern[..slash.unwrap_or(0)],
    }
}

/// The same directories, as a path.
pub fn base_path(pattern: &str) -> Cow<'_, str> {
    unescape(base(pattern))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        let pattern = Pattern::new(pattern);
        pattern.is_match(pattern.follow(path))
    }

    #[test]
    fn globs_match_hidden_names_and_any_depth() {
        assert!(matches("/w/**/*.pem", "/w/a.pem"));
        assert!(matches("/w/**/*.pem", "/w/.cache/x/.a.pem"));
        assert!(!matches("/w/*.pem", "/w/x/a.pem"));
        assert!(matches("/w/[id]/key", "/w/[id]/key"));
        assert!(matches("/w/[id]/key", "/w/i/key"));
    }

    #[test]
    fn an_escape_is_no_wildcard() {
        assert_eq!(escape("/app [old]/{a,b}/$x* "), "/app [[]old]/[{]a,b}/[$]x[*][ ]");
        assert_eq!(base_path("/app [[]old]/[*]/*.pem"), "/app [old]/*");
        assert!(matches("/w/[*]/*[?]", "/w/*/a?"));
        assert!(!matches("/w/[*]", "/w/[*]"));
        assert!(Pattern::new("/w/?").covers("/w/[*]"));
        assert!(!Pattern::new("/w/[*]").covers("/w/*"));
    }

    #[test]
    fn covering_goes_by_spelling() {
        assert!(Pattern::new("/w").covers("/w/**/*.pem"));
        assert!(Pattern::new("/w/**/*.pem").covers("/w/test/*.pem"));
        assert!(!Pattern::new("/w/**/*.pem").covers("/w/test"));
        assert!(!Pattern::new("/w/*/a").covers("/w/**/a"));
        assert!(!Pattern::new("/w/?").covers("/w/*"));
    }
}
