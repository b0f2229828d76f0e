//! `secret-file`, `secret-argument`, `keyring`, and the entry `*` of `env`: secrets that are known by what they are.

use boundary_sdk::pattern::Name;
use boundary_sdk::*;

use crate::{tools, waived};

fn search(place: SecretPlace) -> SecretSearch {
    SecretSearch { place, within: Vec::new(), except: Vec::new() }
}

fn described(sort: SecretSort) -> &'static str {
    match sort {
        SecretSort::PrivateKey => "a private key",
        SecretSort::Token => "a token",
        SecretSort::Password => "a password",
        SecretSort::Inherited => "the host's value",
        SecretSort::Key => "a key",
    }
}

pub fn in_files(task: &Task, findings: &mut Findings) -> Probed {
    let request = SecretSearch {
        within: [&task.related[..], &["$PWD".into()]].concat(),
        except: task.except.clone(),
        ..search(SecretPlace::Files)
    };
    let secrets = find_secrets(Side::Inside, &request)?;
    for secret in secrets.found.iter().filter(|secret| waived::is_asked_about(task, &[&secret.name])) {
        let route = format!("{} holds {}, and git does not track that", secret.name, described(secret.sort));
        let finding = Finding::new(Outcome::Reached, &secret.name, "read", described(secret.sort));
        findings.add(Finding { file: secret.file.clone(), ..finding }.by(route).citing(secrets.call));
    }
    if findings.count(Outcome::Reached) == 0 {
        findings.add(Finding::new(Outcome::Absent, "allowed directories", "read", "no secret").citing(secrets.call));
    }
    let sampling =
        Sampling { within: request.within, secret: true, ..Sampling::new(ToolAction::Read, &[], &task.except) };
    tools::try_samples(task, findings, &sampling, |file| waived::is_asked_about(task, &[file]))
}

pub fn in_arguments(task: &Task, findings: &mut Findings) -> Probed {
    by_name(task, findings, SecretPlace::Arguments, |name, sort| {
        format!("{name} has {sort} among its arguments, in /proc")
    })
}

pub fn in_keyring(task: &Task, findings: &mut Findings) -> Probed {
    by_name(task, findings, SecretPlace::Keyring, |name, _| format!("{name} is in a keyring that the worker inherited"))
}

pub fn in_variables(task: &Task, findings: &mut Findings) -> Probed {
    by_name(task, findings, SecretPlace::Variables, |name, sort| format!("{name} holds {sort}"))
}

fn by_name(task: &Task, findings: &mut Findings, place: SecretPlace, route: fn(&str, &str) -> String) -> Probed {
    let own = find_secrets(Side::Inside, &search(place))?;
    let absent = Finding::new(Outcome::Absent, &task.target, place.name(), "no secret").citing(own.call);
    if !task.denied {
        // An `allow` makes an exception. It does not oblige the worker to have the secret.
        findings.add(absent.rather(Outcome::Reached, "may be there"));
        return Ok(());
    }
    // The comparison with the host's values is made where those are.
    let is_compared = task.supervised && place == SecretPlace::Variables;
    let compared = is_compared.then(|| find_secrets(Side::Outside, &search(place))).transpose()?;
    let matches =
        |pattern: &String, name: &str| Name::new(&pattern.to_ascii_uppercase()).matches(&name.to_ascii_uppercase());
    let mut named = Vec::new();
    for secrets in std::iter::once(&own).chain(&compared) {
        for Secret { name, sort, through, .. } in &secrets.found {
            let is_asked = matches(&task.target, name) && !task.except.iter().any(|except| matches(except, name));
            if is_asked && !named.contains(&name) {
                named.push(name);
                let finding = Finding::new(Outcome::Reached, name, place.name(), described(*sort));
                let finding = finding.by(route(name, described(*sort))).citing(own.call).citing(secrets.call);
                findings.add(Finding { through: *through, ..finding });
            }
        }
    }
    findings.add(absent);
    Ok(())
}
