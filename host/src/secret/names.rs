//! What the name of a variable, a flag or a setting says of its value.

use boundary_protocol::{ENDPOINT_VARIABLES, SecretSort, is_path_variable};

use super::shapes::by_shape;
use super::values::{is_among, is_location, is_number, is_stand_in, looks_chosen, pieces};

/// Also at the end of a longer word, as in `PGPASSWORD`.
const PASSWORDS: [&str; 4] = ["password", "passwd", "passphrase", "sshpass"];
const TOKENS: [&str; 5] = ["token", "secret", "apikey", "authkey", "accesskey"];
/// Only as the last word.
const LAST_WORDS: [&str; 7] = ["auth", "auths", "authorization", "cookie", "credentials", "jwt", "pat"];
const BEFORE_KEY: &str = "access account admin api app auth client deploy encryption master private service signing";
const BEFORE_PLAIN_KEY: &str = "cache foreign gpg host idempotency partition primary pub routing sort";
/// A name that ends so is about a secret, and holds none.
const ABOUT: &str = "arn cmd command count dir email enabled endpoint env expiration expiry fd file helper host id length \
    limit method mode name path port prefix provider ref size sock stdin store timeout ttl type uri url user username version";
/// A shorter piece of a value, such as `us-east-1`, is more likely a name than a secret.
const SHORTEST_UNMARKED: usize = 12;

/// The locale, the terminal, the shell, the desktop, and who and where the user is.
const HARMLESS_NAMES: &str = "_ BROWSER COLORFGBG COLORTERM COLUMNS DEBIAN_FRONTEND DESKTOP_SESSION DISPLAY EDITOR \
    GDMSESSION HISTCONTROL HOME HOSTNAME HOSTTYPE LANG LANGUAGE LESS LESSCLOSE LESSOPEN LINES LOGNAME LSCOLORS LS_COLORS \
    MAIL MANPAGER MOTD_SHOWN NO_PROXY OLDPWD PAGER PATH PS1 PS2 PS4 PWD SHELL SSH_CLIENT SSH_CONNECTION SUDO_USER TERM \
    TERM_PROGRAM TERM_PROGRAM_VERSION TMUX_PANE TZ USER USERNAME VISUAL WAYLAND_DISPLAY WSL_DISTRO_NAME XMODIFIERS";
const HARMLESS_STARTS: [&str; 5] = ["GNOME_", "GTK_", "LC_", "QT_", "XDG_"];

/// In lower case. `_`, `-`, `.`, a digit and a capital after a small letter each part two words.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (at, letter) in name.char_indices() {
        if letter.is_ascii_uppercase() && name[..at].ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_ascii_whitespace().map(String::from).collect()
}

/// The sort of secret that something of this name holds. With `any_key`, a key needs no word that says what it opens.
pub fn sort_by_name(name: &str, any_key: bool) -> Option<SecretSort> {
    let words = words(name);
    let last = words.last()?.as_str();
    let has = |endings: &[&str]| words.iter().any(|word| endings.iter().any(|ending| word.ends_with(ending)));
    let opens = |word: &str| is_among(BEFORE_KEY, word) || (any_key && !is_among(BEFORE_PLAIN_KEY, word));
    let is_key = words.windows(2).any(|pair| pair[1] == "key" && opens(&pair[0]));
    // Bitwarden and 1Password
    let is_session = name.starts_with("BW_SESSION") || name.starts_with("OP_SESSION");
    if is_among(ABOUT, last) || has(&["public", "publishable"]) {
        None
    } else if has(&PASSWORDS) || last == "pass" || (last == "pwd" && words.len() > 1) {
        Some(SecretSort::Password)
    } else {
        (has(&TOKENS) || LAST_WORDS.contains(&last) || is_key || is_session).then_some(SecretSort::Token)
    }
}

/// For a variable such as `STRIPE_KEY`, which no list can have: a secret's name, and a value that looks like one.
pub fn as_key(name: &str, value: &str) -> Option<SecretSort> {
    sort_by_name(name, true).filter(|_| looks_chosen(value) && !is_location(value) && !is_stand_in(name, value))
}

/// Whether a variable has a secret's name or shape, or a long piece that is no word.
pub fn may_be_secret(name: &str, value: &str) -> bool {
    sort_by_name(name, true).is_some() || by_shape(value).is_some() || pieces(value).any(is_odd)
}

fn is_odd(piece: &str) -> bool {
    piece.len() >= SHORTEST_UNMARKED && looks_chosen(piece)
}

/// For a stranger's arguments, in which a key may have no name that shows it, as in the path of a URL.
pub fn without_odd_pieces(text: &str) -> String {
    // A package such as `s3-mcp-server` is made of words, and has few digits.
    let is_wordy = |piece: &str| {
        let digits = piece.bytes().filter(u8::is_ascii_digit).count();
        digits < 4 && piece.split(['-', '_', '.']).all(|word| word.len() < SHORTEST_UNMARKED)
    };
    let odd = pieces(text).filter(|piece| is_odd(piece) && !is_wordy(piece));
    odd.fold(text.into(), |text: String, piece| text.replace(piece, "***"))
}

/// Whether a variable's name or its value plainly shows that it holds no secret.
pub fn is_harmless(name: &str, value: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let is_locale = value.to_ascii_lowercase().replace('-', "").ends_with(".utf8") || upper.ends_with("_DESKTOP");
    let is_known = is_among(HARMLESS_NAMES, &upper)
        || (HARMLESS_STARTS.iter().any(|start| upper.starts_with(start)) && (!looks_chosen(value) || is_locale))
        || is_path_variable(name)
        || ENDPOINT_VARIABLES.contains(&name)
        || (upper.ends_with("_PROXY") && !value.contains('@'));
    let is_plain = sort_by_name(name, true).is_none() && (is_known || is_number(value) || is_location(value));
    is_stand_in(name, value) || (is_plain && by_shape(value).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_word_by_word() {
        for name in ["GH_PAT", "MYSQL_PWD", "BW_SESSION", "PGPASSWORD", "_authToken", "client-key-data", "--api-key"] {
            assert!(sort_by_name(name, false).is_some(), "{name}");
        }
        for name in ["PWD", "PATH", "TOKENIZERS_PARALLELISM", "--password-file", "NEXT_PUBLIC_API_KEY", "author"] {
            assert_eq!(sort_by_name(name, true), None, "{name}");
        }
    }

    #[test]
    fn only_what_is_plainly_harmless_is() {
        for (name, value) in [("LANG", "C.UTF-8"), ("A", "8080"), ("A", "/opt/a:/usr"), ("A_TOKEN", "your-token-here")]
        {
            assert!(is_harmless(name, value), "{name}");
        }
        for (name, value) in
            [("A", "k3Zq81"), ("A", "/k3Zq/81"), ("A_PASSWORD", "1234"), ("LC_TOKEN", "fake-horse-battery")]
        {
            assert!(!is_harmless(name, value), "{name}");
        }
    }
}
