//! Which of an editor's or an agent's settings may make it run something. Any extension can add one, so the harmless ones are listed.

use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};

const HARMLESS_STARTS: [&str; 12] = [
    "breadcrumbs.",
    "cSpell.ignoreWords",
    "cSpell.words",
    "diffEditor.",
    "editor.",
    "explorer.",
    "files.",
    "search.",
    "window.",
    "workbench.color",
    "workbench.editor.",
    "workbench.iconTheme",
];

/// Claude Code's, which are read in the same way.
const HARMLESS_KEYS: [&str; 6] = ["$schema", "alwaysThinkingEnabled", "cleanupPeriodDays", "model", "theme", "verbose"];

/// The name and the whole text of each setting that counts. Nothing if the editor might read the text in another way.
pub fn counting(text: &str) -> Option<Vec<(String, String)>> {
    // The editor ends a comment at each of these.
    if text.replace("\r\n", "").contains(['\r', '\u{2028}', '\u{2029}']) {
        return None;
    }
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let settings: Map<String, Value> = jsonc_parser::parse_to_serde_value(text, &options).ok()?;
    let counting = settings.iter().filter(|(key, value)| !is_harmless(key, value));
    Some(counting.map(|(key, value)| (key.clone(), format!("{key}\0{value}"))).collect())
}

fn is_harmless(key: &str, value: &Value) -> bool {
    match value.as_object() {
        // One language's settings, as under `[python]`.
        Some(inner) if key.starts_with('[') && key.ends_with(']') => {
            inner.iter().all(|(key, value)| is_harmless(key, value))
        }
        _ => HARMLESS_KEYS.contains(&key) || HARMLESS_STARTS.iter().any(|start| key.starts_with(start)),
    }
}

#[cfg(test)]
mod tests {
    use super::counting;

    #[test]
    fn only_known_preferences_are_harmless() {
        assert_eq!(counting("{ // why\n\"editor.tabSize\": 2, \"[go]\": {\"editor.rulers\": [80]}, }"), Some(vec![]));
        assert_eq!(counting(r#"{"git.path": "./x"}"#).unwrap()[0].0, "git.path");
        assert_eq!(counting("{ // why\r\"git.path\": \"./x\"\n}"), None);
    }
}
