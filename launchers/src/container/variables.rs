//! `${NAME}`, in both formats.

/// `value` is given what the braces hold. Where it has nothing, the text stays as it is.
pub(super) fn expand(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        let Some((name, after)) = after.split_once('}') else { break };
        expanded.push_str(before);
        expanded.push_str(&value(name).unwrap_or_else(|| format!("${{{name}}}")));
        rest = after;
    }
    expanded + rest
}

/// With `*` for each variable.
pub(super) fn as_glob(text: &str) -> String {
    expand(text, |_| Some("*".into()))
}
