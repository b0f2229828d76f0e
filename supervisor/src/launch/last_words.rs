//! Quotes a launcher that failed.

use std::ffi::OsStr;

use boundary_host::secret;
use boundary_host::wire::Channel;

use super::launcher::Launcher;

/// How much is kept of each end of a long line.
const END_BYTES: usize = 150;

/// Keeps both ends: a runtime wraps one error in the next, so the cause comes last.
fn shorten(line: &str) -> String {
    if line.len() <= 2 * END_BYTES {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(END_BYTES)];
    let end = &line[line.floor_char_boundary(line.len() - END_BYTES)..];
    format!("{start} ... {end}")
}

impl Launcher {
    /// The end of what the launcher printed, without anything that may be a secret.
    pub(crate) fn last_words(&self, channel: &Channel) -> String {
        self.quote(&channel.decoder.noise)
    }

    pub(crate) fn quote(&self, output: &[u8]) -> String {
        let said = self.redact(output);
        let lines: Vec<&str> = said
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty() && !line.starts_with("{\"to_worker\""))
            .collect();
        let last = lines[lines.len().saturating_sub(5)..].iter().map(|line| format!("\n  | {}", shorten(line)));
        if lines.is_empty() { String::new() } else { format!("\nits last words:{}", last.collect::<String>()) }
    }

    /// Launchers echo their arguments and their environment when they fail.
    fn redact(&self, noise: &[u8]) -> String {
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let words: Vec<String> = self.words.iter().map(|word| text(word)).collect();
        let mut variables: Vec<_> = std::env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect();
        variables.extend(self.variables.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
        secret::redact(&String::from_utf8_lossy(noise), &words, &variables)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_among_the_launchers_words_is_never_quoted() {
        let text = "box -e GH_PAT=decoy1 -e MYSQL_PWD=/decoy1-longer --env=TOKEN=ZGVjb3kyMg== --password decoy333";
        let line = boundary_launchers::CommandLine::parse(text).ok().unwrap();
        let quoted = Launcher::new(line, None, std::time::Duration::ZERO).unwrap().quote(text.as_bytes());
        assert_eq!(quoted, "\nits last words:\n  | box -e GH_PAT=*** -e MYSQL_PWD=*** --env=TOKEN=*** --password ***");
    }

    #[test]
    fn a_long_line_keeps_both_ends() {
        let short = shorten(&format!("start{}cause", "é".repeat(500)));
        assert!(short.starts_with("start") && short.ends_with("cause") && short.len() < 3 * END_BYTES);
    }
}
