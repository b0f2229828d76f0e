//! Whether a text starts as a spec. One that does not may be a secret that was named by mistake.

use super::STATEMENTS;
use crate::problem::closest;
use crate::vocabulary::Surface;

/// True also of a spec whose header is missing or misspelt.
pub(crate) fn starts_as_spec(text: &str) -> bool {
    let start = past_preamble(text);
    let length = start.find(|it: char| !it.is_alphanumeric() && !matches!(it, '-' | '_')).unwrap_or(start.len());
    let (word, rest) = start.split_at(length);
    let rest = rest.lines().next().unwrap_or_default().trim_start_matches(['"', '\'']).trim();
    // Other programs' settings have a `network` or an `identity` too.
    let has_rule = || text.split(|it: char| !it.is_alphanumeric()).any(|word| STATEMENTS.contains(&word));
    let opens_block = rest.starts_with('{') || rest.strip_prefix(':').is_some_and(is_block);
    match word {
        _ if rest.starts_with(['=', '.']) || word.contains('_') => false,
        "boundary" => true,
        "use" => text.contains("builtin:") || text.contains("bundle:") || rest.contains(".kdl") || has_rule(),
        "var" | "vars" => has_rule(),
        _ if STATEMENTS.contains(&word) => rest.contains('"'),
        _ if closest(word, ["boundary"]).is_some() => rest.contains("version") || has_rule(),
        _ => opens_block && closest(word, Surface::ALL.iter().map(|surface| surface.name())).is_some() && has_rule(),
    }
}

/// Whether what follows a YAML key's colon is no plain value.
fn is_block(value: &str) -> bool {
    value.is_empty() || value.trim_start().starts_with(['{', '[', '#'])
}

/// Skips comments, YAML's markers and a leading `version`, and the brace and quote with which JSON opens.
fn past_preamble(mut text: &str) -> &str {
    const LINES: [&str; 7] = ["//", "/-", "#", "%YAML", "--- ", "---\n", "version: 1\n"];
    loop {
        text = text.trim_start_matches(|it: char| it.is_whitespace() || matches!(it, '\u{feff}' | '{' | '"' | '\''));
        let end = match text {
            _ if text.starts_with("/*") => "*/",
            _ if LINES.iter().any(|&start| text.starts_with(start)) => "\n",
            _ => return text,
        };
        text = text.split_once(end).map_or("", |(_, rest)| rest);
    }
}
