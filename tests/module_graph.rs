//! The files of a crate import one another in one direction only, so they can be read in order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

/// A path as its segments. That of the crate's root is empty.
type Segments = Vec<String>;
/// The text of a file below `src/`, if there is one.
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;
/// The files of a crate, by their modules' paths.
type Files = BTreeMap<Segments, File>;

#[derive(Default)]
struct File {
    name: String,
    children: Vec<String>,
    /// What `use` brings in, by the name that it has here.
    imports: BTreeMap<String, Segments>,
    /// Every path that is written in it. Comments and the insides of strings never look like paths.
    paths: Vec<Segments>,
}

impl File {
    /// In the braces of a `use`, each path starts with `prefix`.
    fn scan(&mut self, stream: TokenStream, prefix: &[String], mut is_import: bool) {
        let trees: Vec<TokenTree> = stream.into_iter().collect();
        let texts: Vec<String> = trees.iter().map(|tree| tree.to_string().replace(' ', "")).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let mut path = prefix.to_vec();
        for (at, tree) in trees.iter().enumerate() {
            let (before, rest) = texts.split_at(at);
            match (before, rest, tree) {
                ([.., "[cfg(test)]", "mod", _] | [.., "[cfg(test)]", "pub", "(crate)", "mod", _], _, _) => {}
                ([.., "mod", child], [";", ..], _) => self.children.push(child.to_string()),
                (_, ["use", next, ..], _) => is_import = *next != "<",
                (_, [";", ..], _) => is_import = false,
                (_, [":" | "as", ..], _) | ([.., "as"], [_] | [_, ",", ..], TokenTree::Ident(_)) => {}
                (_, [word, ":", ":", ..], TokenTree::Ident(_)) => path.push(word.to_string()),
                (_, _, TokenTree::Group(group)) => {
                    let outer = std::mem::replace(&mut path, prefix.to_vec());
                    self.scan(group.stream(), &outer, is_import);
                }
                (_, [word, after @ ..], _) if !path.is_empty() && *word != "," => {
                    let mut whole = std::mem::replace(&mut path, prefix.to_vec());
                    whole.extend((*word != "self").then(|| word.to_string()));
                    let name =
                        if let ["as", alias, ..] = after { alias.to_string() } else { whole[whole.len() - 1].clone() };
                    // Following `use log::log` would never end.
                    if is_import && whole[0] != name {
                        self.imports.insert(name, whole.clone());
                    }
                    self.paths.push(whole);
                }
                _ => {}
            }
        }
    }
}

fn read_module(module: Segments, read: Read<'_>, files: &mut Files) {
    let stem = module.join("/");
    let names = if module.is_empty() {
        ["lib.rs", "main.rs"].map(String::from)
    } else {
        [format!("{stem}.rs"), format!("{stem}/mod.rs")]
    };
    let (text, name) = names.into_iter().find_map(|name| Some((read(&name)?, name))).expect("a file holds the module");
    let mut file = File { name, ..File::default() };
    file.scan(text.parse().expect("it is Rust"), &[], false);
    for child in &file.children {
        read_module([&module[..], std::slice::from_ref(child)].concat(), read, files);
    }
    files.insert(module, file);
}

/// The file that defines what `path` means in the module `from`. Nothing if another crate does.
fn defining_file<'a>(files: &'a Files, from: &[String], path: &[String]) -> Option<&'a str> {
    let mut current = from.to_vec();
    for (position, segment) in path.iter().enumerate() {
        let file = &files[&current];
        match (segment.as_str(), file.imports.get(segment)) {
            ("self", _) => {}
            ("crate", _) => current.clear(),
            ("super", _) => current.truncate(current.len().saturating_sub(1)),
            _ if file.children.contains(segment) => current.push(segment.clone()),
            (_, Some(import)) => return defining_file(files, &current, &[&import[..], &path[position + 1..]].concat()),
            _ if position == 0 => return None,
            _ => break,
        }
    }
    Some(&files[&current].name)
}

fn find_cycle(read: Read<'_>) -> Option<String> {
    let mut files = Files::new();
    read_module(Vec::new(), read, &mut files);
    let mut uses: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (module, file) in &files {
        let used = file.paths.iter().filter_map(|path| defining_file(&files, module, path));
        uses.insert(&file.name, used.filter(|other| *other != file.name).collect());
    }
    // Once the files that use no other are taken away, again and again, each that is left leads to a cycle.
    while let Some(leaf) = uses.iter().find(|(_, used)| used.is_empty()).map(|(name, _)| *name) {
        uses.remove(leaf);
        uses.values_mut().for_each(|used| used.retain(|name| *name != leaf));
    }
    let mut trail: Vec<&str> = Vec::new();
    let mut next = *uses.keys().next()?;
    while !trail.contains(&next) {
        trail.push(next);
        next = *uses[next].first()?;
    }
    let start = trail.iter().position(|name| *name == next)?;
    Some(format!("{} -> {next}", trail[start..].join(" -> ")))
}

#[test]
fn no_crate_has_an_import_cycle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let packages = root.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([root.to_owned()]);
    let mut cycles = Vec::new();
    for sources in packages.map(|package| package.join("src")) {
        if sources.join("lib.rs").exists() || sources.join("main.rs").exists() {
            let cycle = find_cycle(&|file| std::fs::read_to_string(sources.join(file)).ok());
            cycles.extend(cycle.map(|cycle| format!("{}: {cycle}", sources.display())));
        }
    }
    assert!(cycles.is_empty(), "files import one another: {cycles:#?}");
}

#[test]
fn a_cycle_is_found_and_named() {
    for (text_of_b, cycle) in [
        ("use crate::a::A;", Some("a.rs -> b.rs -> a.rs")),
        ("use super::{a::{self, A as Other}, b,};", Some("a.rs -> b.rs -> a.rs")),
        ("fn f() { crate::A::new(); }", Some("a.rs -> b.rs -> a.rs")),
        ("use crate::Root;", Some("a.rs -> b.rs -> lib.rs -> a.rs")),
        ("#[cfg(test)] mod tests { use crate::A; }", None),
        ("const TEXT: &str = \"crate::A\"; // crate::A", None),
    ] {
        let read = |file: &str| match file {
            "lib.rs" => Some("mod a; mod b; pub use a::A; struct Root;".to_owned()),
            "a.rs" => Some("use crate::b::B; pub struct A;".to_owned()),
            "b.rs" => Some(text_of_b.to_owned()),
            _ => None,
        };
        assert_eq!(find_cycle(&read).as_deref(), cycle, "{text_of_b}");
    }
}
