//! Secrets that show what they are: private keys, tokens with their issuer's prefix, and URLs with a password.

use boundary_protocol::userinfo::Parts;
use boundary_protocol::{SecretSort, placeholder};

use super::values::is_stand_in;

/// Nothing else starts like these: GitHub, GitLab, Anthropic, OpenAI, OpenRouter, Slack, Stripe, Google, PyPI,
/// DigitalOcean, Docker Hub, Vault, Tailscale, Shopify, Linear, Databricks, Doppler and age.
const PREFIXES: &str = "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- gldt- glrt- sk-ant- sk-proj- sk-svcacct- sk-or- \
    xoxb- xoxp- xoxa- xoxr- xapp- sk_live_ sk_test_ rk_live_ whsec_ AIza ya29. GOCSPX- pypi-AgE dop_v1_ dckr_pat_ hvs. \
    tskey- shpat_ lin_api_ dp.pt. dp.st. AGE-SECRET-KEY-1";
const SHORTEST_REST: usize = 12;
/// Ordinary names start like these too, so only letters and digits may follow, and at least this many.
const SHORT_PREFIXES: [(&str, usize); 8] =
    [("AKIA", 16), ("ASIA", 16), ("npm_", 30), ("hf_", 30), ("sk-", 30), ("gsk_", 40), ("xai-", 40), ("dapi", 32)];

pub fn by_shape(text: &str) -> Option<SecretSort> {
    shaped(text).next().map(|(sort, _)| sort)
}

/// Each secret in the text, with its sort.
pub fn shaped(text: &str) -> impl Iterator<Item = (SecretSort, &str)> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it));
    let tokens = words.filter(|word| is_token(word)).map(|token| (SecretSort::Token, token));
    let urls = text.split(|it: char| it.is_whitespace() || "\"'`".contains(it)).filter(|word| word.contains("://"));
    let passwords = urls.flat_map(|url| Parts::of(url).secrets()).filter(|password| !is_stand_in("", password));
    let keys = private_keys(text).map(|key| (SecretSort::PrivateKey, key));
    keys.chain(tokens).chain(passwords.map(|password| (SecretSort::Password, password)))
}

/// What lies between the two lines of armour, unless a sample leaves that out.
fn private_keys(text: &str) -> impl Iterator<Item = &str> {
    let armoured = text.split("-----BEGIN ").skip(1).filter_map(|rest| {
        let (label, rest) = rest.split_once("-----")?;
        let body = rest.split("-----END").next()?;
        let start = body.trim_start_matches("\\n").trim_start();
        (label.contains("PRIVATE KEY") && start.starts_with(|it: char| it.is_alphanumeric() || "/+".contains(it)))
            .then_some(body)
    });
    armoured.chain(text.strip_prefix("PuTTY-User-Key-File-"))
}

fn is_token(word: &str) -> bool {
    if word.len() < 16 || placeholder::is_known(word) {
        return false;
    }
    let is_filled = |rest: &str| rest.len() >= SHORTEST_REST && !is_stand_in("", rest) && rest.contains(|it| it != '0');
    let is_short = |&(prefix, least): &(&str, usize)| {
        let is_plain = |rest: &str| rest.len() >= least && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
        word.strip_prefix(prefix).is_some_and(|rest| is_plain(rest) && is_filled(rest))
    };
    // A JSON web token: two objects and a signature.
    let is_signed = matches!(word.split('.').collect::<Vec<_>>()[..], [head, claims, signature]
        if head.starts_with("eyJ") && claims.starts_with("eyJ") && signature.len() >= SHORTEST_REST);
    PREFIXES.split_ascii_whitespace().any(|prefix| word.strip_prefix(prefix).is_some_and(is_filled))
        || SHORT_PREFIXES.iter().any(is_short)
        || is_signed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_no_shape() {
        let made_up = "0a1B".repeat(9);
        for (text, sort) in [
            (format!("Bearer ghp_{made_up}"), Some(SecretSort::Token)),
            (format!("x=\"db://me:{made_up}@db\""), Some(SecretSort::Password)),
            (format!("-----BEGIN EC PRIVATE KEY-----\\n{made_up}"), Some(SecretSort::PrivateKey)),
            (format!("-----BEGIN CERTIFICATE-----\n{made_up}"), None),
            (format!("ghp_{}", "x".repeat(36)), None),
            ("-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----".into(), None),
            ("db://me:${DB_PASSWORD}@db npm_config_the_name_of_some_long_setting_of_npm".into(), None),
        ] {
            assert_eq!(by_shape(&text), sort, "{text}");
        }
    }
}
