//! Mistakes in a spec, and advice on it.

use crate::source::Span;

macro_rules! codes {
    ($($case:ident $level:ident $name:literal $explanation:literal;)*) => {
        /// Names a kind of problem. These are API.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($case),* }
        boundary_protocol::enum_methods! { Code { $($case = concat!("boundary::spec::", $name),)* } }

        impl Code {
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$case => $explanation),* }
            }

            pub fn is_error(self) -> bool {
                match self { $(Self::$case => stringify!($level) == "error"),* }
            }
        }
    };
}

codes! {
    Syntax error "syntax" "The file is not valid KDL 2, KDL 1 or YAML, or is not text.";
    Limit error "limit" "The spec is past one of the limits on size, nesting, includes, aliases or checks. Split it, or flatten it.";
    Header error "header" "A spec starts with `boundary \"NAME\" version=1`, or `boundary: NAME` in YAML. A higher version needs a newer boundary.";
    UnknownName error "unknown-name" "A surface, a keyword or an option is misspelt, or stands in the wrong place.";
    UnknownKind error "unknown-kind" "The surface has no such kind. A kind from a bundle needs --bundle and --trust.";
    RepeatedKey error "repeated-key" "A key, option or variable is given twice, so one of the two would be lost.";
    BadValue error "bad-value" "A value has the wrong shape or is not one of the choices.";
    BadTarget error "bad-target" "A target is missing, is not of the type that the kind takes, or is given to a kind that takes none.";
    Variable error "variable" "A variable is used but has no value, or --var names one that no file declares.";
    Use error "use" "A spec named by `use` cannot be read, or its bundle does not match its pin.";
    UseCycle error "use-cycle" "Specs use one another in a circle.";
    Conflict error "conflict" "One target is both allowed and denied. Remove one rule, or make the exception narrower.";
    Locked error "locked" "A spec carves, waives or rebinds a locked rule of a spec that it uses. Only that rule's owner can.";
    Waiver error "incomplete-waiver" "A waiver needs `reason` and `until`, so that it is explained and ends.";
    LongWaiver error "long-waiver" "A waiver ends further ahead than `max-waiver` allows, in the spec whose rule it waives.";
    NoRule error "no-rule" "The spec claims nothing, so a pass would mean nothing.";
    UnusedWaiver warning "unused-waiver" "The waiver matches no check. Remove it, or correct its target.";
    Expired warning "expired" "The date of a waiver or an exception has passed, so the rule counts again.";
    LockedSilence warning "locked-silence" "`silence` and `rejection` do not apply to the locked rules of a spec that this one uses. They need --via.";
    MissingSurface warning "missing-surface" "The spec says nothing of a surface, so an escape through it would go unseen.";
    OneSided warning "one-sided" "A surface has only `allow` or only `deny` rules. A broken worker passes every `deny`, and an open one every `allow`.";
    PartlyChecked warning "partly-checked" "The spec has rules for an escape path, but lacks some of the kinds that close it. A pass then means only that the named places are shut.";
    NeedsVia warning "needs-via" "The rule compares the worker with its host, so without --via it can fail but seldom pass.";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: Code,
    pub message: String,
    /// The first is where the problem is. They may lie in different sources.
    pub labels: Vec<(Span, String)>,
    pub help: Option<String>,
    /// All that is wrong is that a declared variable has been given no value.
    pub is_unset_variable: bool,
}

impl Problem {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), labels: Vec::new(), help: None, is_unset_variable: false }
    }

    /// Without a span it adds no label.
    pub(crate) fn at(mut self, span: impl Into<Option<Span>>, label: &str) -> Self {
        self.labels.extend(span.into().map(|span| (span, label.to_owned())));
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn choices<'a>(self, written: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        let choices: Vec<&str> = choices.into_iter().collect();
        if choices.is_empty() { self } else { self.help(suggestion(written, &choices)) }
    }

    pub fn is_error(&self) -> bool {
        self.code.is_error()
    }
}

pub(crate) fn repeated(name: &str, again: Span, first: Span) -> Problem {
    Problem::new(Code::RepeatedKey, format!("`{name}` is given twice"))
        .at(again, "again here")
        .at(first, "first here")
        .help("merge the two, or remove one")
}

/// Suggests the closest choice, or else lists them.
pub(crate) fn suggestion<T: std::borrow::Borrow<str>>(written: &str, choices: &[T]) -> String {
    match closest(written, choices.iter().map(T::borrow)) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("the choices are: {}", choices.join(", ")),
    }
}

/// The choice that `written` is most likely a slip for.
pub fn closest<'a>(written: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written: String = written.chars().take(64).flat_map(char::to_lowercase).collect();
    let scored = choices.into_iter().map(|choice| (strsim::osa_distance(&written, &choice.to_lowercase()), choice));
    scored
        .filter(|(distance, choice)| *distance <= choice.len().max(written.len()).div_ceil(3))
        .min()
        .map(|best| best.1)
}
