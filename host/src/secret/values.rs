//! Values that are no secret, whatever they are called.

use boundary_protocol::placeholder;

const SWITCHES: [&str; 14] =
    ["", "0", "1", "true", "false", "yes", "no", "on", "off", "enabled", "disabled", "none", "null", "undefined"];
/// Words that say of a value that it stands for another.
const STOCK_WORDS: &str = "change changeme dummy example fake fixme notset placeholder redacted replace replaceme \
    sample todo unset unused your";
/// What else a made-up value such as `your-api-key-here` may be made of, beside the words of its own name.
const FILLERS: &str =
    "a access api ant auth goes here it key me not only pass password real secret sk test this token value with";
const TOP_DIRECTORIES: &str = " Users app bin code data dev etc gnu go home lib lib64 media mnt nix opt proc root run sbin snap src srv sys tmp usr var work workspace workspaces";
const LONGEST_WORD: usize = 12;

pub fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// A switch, a sample, or a placeholder that says so.
pub fn is_stand_in(name: &str, value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let words = || lower.split(['-', '_', ' ', '.']);
    let own_name = name.to_ascii_lowercase();
    let is_filler = |word: &str| FILLERS.split(' ').chain(own_name.split('_')).any(|known| known == word);
    let is_stock = |word: &str| is_among(STOCK_WORDS, word);
    let is_made_up = words().any(is_stock) && words().all(|word| is_stock(word) || is_filler(word));
    let is_blanked = lower.len() >= 3 && lower.bytes().all(|byte| b"x*.-_".contains(&byte));
    SWITCHES.contains(&&*lower)
        || value.eq_ignore_ascii_case(name)
        || placeholder::is_known(value)
        || is_made_up
        // As in AWS's documentation.
        || value.trim_end_matches("KEY").ends_with("EXAMPLE")
        || is_blanked
        || is_reference(value)
}

/// `${NAME}`, `$NAME`, `{{ name }}`, `<name>`, or the address of an entry in a password manager.
fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
    let is_between = |(start, end): (&str, &str)| value.starts_with(start) && value.ends_with(end);
    value.strip_prefix('$').is_some_and(is_variable)
        || [("${", "}"), ("$(", ")"), ("{{", "}}"), ("<", ">"), ("op://", "")].into_iter().any(is_between)
}

/// Base64 may start with a slash too, so a path must start as paths do.
pub fn is_location(value: &str) -> bool {
    let is_top = |name: &str| TOP_DIRECTORIES.split(' ').any(|known| known == name);
    let is_path = |path: &str| match path.split_once('/') {
        Some(("", rest)) => rest.split('/').next().is_some_and(is_top),
        Some((start, _)) => ["~", ".", ".."].contains(&start),
        None => path.is_empty(),
    };
    value.split(':').all(is_path) && !value.contains(['=', '@'])
}

/// What lies between the marks that set a value off in a header, a URL, a list or JSON.
pub fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value.split(|it: char| it.is_whitespace() || "\"'=:;,@&?/()[]{}<>".contains(it)).filter(|piece| !piece.is_empty())
}

/// A count, a port, a time or a version.
pub fn is_number(value: &str) -> bool {
    value.len() <= 15 && value.trim_start_matches(['v', '-']).bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// Where `password` may as well label a field of a form: whether the value is more than a word, a phrase or a name.
pub fn looks_chosen(value: &str) -> bool {
    let is_name = value.split(['.', '_', '-']).all(|part| {
        let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
        part.len() <= 2 * LONGEST_WORD
            && capitals <= 1 + part.len() / 5
            && part.bytes().all(|it| it.is_ascii_alphabetic())
    });
    let is_text = !value.is_ascii() || [" ", "://", "</", "/>"].iter().any(|mark| value.contains(mark));
    // A range of versions, a regular expression, or markup.
    let is_text = is_text || value.starts_with(['^', '<']) || value.contains("||");
    value.len() >= 6 && !is_name && !is_text && !is_number(value.trim_start_matches(['~', '>', '=']))
}
