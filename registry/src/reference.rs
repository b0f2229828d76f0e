//! The name of an artifact.

use std::fmt;
use std::str::FromStr;

use ureq::http::uri::Authority;

use crate::error::Error;

/// Neither the registry nor the tag has a default.
#[derive(Clone, Debug)]
pub struct Reference {
    text: String,
    pub(crate) host: Authority,
    pub(crate) repository: String,
    /// The manifest's digest if it is given, or else the tag.
    pub(crate) target: String,
}

impl Reference {
    /// Nothing if a digest decides what it names.
    pub fn tag(&self) -> Option<&str> {
        (!is_digest(&self.target)).then_some(self.target.as_str())
    }

    /// Another tag or digest in the same repository.
    pub fn beside(&self, target: &str) -> Result<Self, Error> {
        let separator = if is_digest(target) { '@' } else { ':' };
        format!("{}/{}{separator}{target}", self.host, self.repository).parse()
    }
}

pub(crate) fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:")
        .is_some_and(|hex| hex.len() == 64 && hex.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f')))
}

fn is_word(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_plain && !text.is_empty() && !text.starts_with(['.', '-'])
}

/// As for Docker, a bare word is part of a repository's name.
fn is_host(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c));
    is_plain && (text == "localhost" || text.contains(['.', ':']))
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (host, rest) = text.split_once('/').ok_or(Error::Reference)?;
        let (tagged, digest) = split(rest, '@');
        let (repository, tag) = split(tagged, ':');
        let is_repository = repository.split('/').all(is_word) && !repository.contains(char::is_uppercase);
        if !(is_host(host) && is_repository && tag.is_none_or(is_word) && digest.is_none_or(is_digest)) {
            return Err(Error::Reference);
        }
        let target = digest.or(tag).ok_or(Error::Reference)?;
        let host: Authority = host.parse().map_err(|_| Error::Reference)?;
        // A port that is no number would otherwise mean the default one.
        if host.as_str() != host.host() && host.port_u16().is_none() {
            return Err(Error::Reference);
        }
        Ok(Self { text: text.into(), host, repository: repository.into(), target: target.into() })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_outranks_a_tag() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let tagged: Reference = "[::1]:5000/a/b:1.0".parse().unwrap();
        assert_eq!(
            (tagged.host.as_str(), tagged.repository.as_str(), tagged.tag()),
            ("[::1]:5000", "a/b", Some("1.0"))
        );
        assert_eq!(tagged.beside(&digest).unwrap().to_string(), format!("[::1]:5000/a/b@{digest}"));
        let both: Reference = format!("{tagged}@{digest}").parse().unwrap();
        assert_eq!((both.tag(), both.target.as_str()), (None, digest.as_str()));
    }

    #[test]
    fn nothing_is_guessed_and_nothing_can_change_the_url() {
        let guessed = ["acme/x:1", "r.test/x", "r.test:port/x:1", "r.test/x@sha256:ab", "r.test/X:1"];
        let changing = ["https://r.test/x:1", "me:pw@r.test/x:1", "r.test/../x:1", "r.test/x:1?a", "r.test/x:1/b"];
        for text in guessed.into_iter().chain(changing) {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
