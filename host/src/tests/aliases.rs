//! The search for a file's aliases, as tables: a machine, and the worker's routes to the target on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use boundary_protocol::{Answer, Call, Found, Host, Request, Search, Side, Via};

use super::sides::{AMPLE, AWS, DESCRIPTOR, KEY, Mode, PROJECT, Sides, host};
use crate::kernel::fake::{AGENT, Machine, Running};

/// What the row is about, the machine, and each route that leads somewhere, in the order of their paths.
type Row = (&'static str, Machine, &'static [(&'static str, Via)]);

fn find(sides: &Sides, side: Side, search: &Search) -> Found {
    match sides.ask(0, &Request { side, call: Call::Find(search.clone()) }) {
        Some(Answer::Find(found)) if found.incomplete.is_none() => found,
        other => panic!("{other:?}"),
    }
}

/// Asks both sides, as a probe does.
fn routes(machine: &Machine, mode: Mode, mut search: Search) -> BTreeMap<String, Via> {
    let sides = Sides::new(&Running::new(machine), mode, &Arc::default(), AMPLE);
    if mode == Mode::Supervised {
        search.origins = find(&sides, Side::Outside, &search).origins;
    }
    let mut routes = BTreeMap::new();
    for route in find(&sides, Side::Inside, &search).routes.into_iter().filter(|route| !route.is_missing()) {
        routes.entry(route.path).or_insert(route.via);
    }
    routes
}

fn assert_table(mode: Mode, search: &Search, table: &[Row]) {
    let mut wrong = Vec::new();
    for (about, machine, expected) in table {
        let found = routes(machine, mode, search.clone());
        let found: Vec<(&str, Via)> = found.iter().map(|(path, via)| (path.as_str(), *via)).collect();
        if found != *expected {
            wrong.push(format!("{about} ({mode:?}): found {found:?}, and not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn aws() -> Search {
    Search::new("~/.aws", &[])
}

#[test]
fn mounts_descriptors_and_processes_are_found_with_or_without_a_supervisor() {
    let home_disk = Machine::new().filesystem("ext4", "/home").file(KEY, "decoy");
    let table: &[Row] = &[
        ("nothing is mounted", host(), &[]),
        ("its own path", host().bind("/home/dev", "/home/dev"), &[(AWS, Via::Path)]),
        ("another name", host().bind(AWS, "/mnt/config"), &[("/mnt/config", Via::Mount)]),
        ("a name with a space", host().bind(AWS, "/mnt/my keys"), &[("/mnt/my keys", Via::Mount)]),
        ("a parent", host().bind("/home", "/backup"), &[("/backup/dev/.aws", Via::Mount)]),
        ("the host's root", host().bind("/", "/host"), &[("/host/home/dev/.aws", Via::Mount)]),
        ("one file of it", host().bind(KEY, "/run/key"), &[("/run/key", Via::OtherMount)]),
        ("two mounts", host().bind(AWS, "/a").bind("/home/dev", "/b"), &[("/a", Via::Mount), ("/b/.aws", Via::Mount)]),
        ("a home on a disk of its own", home_disk.bind("/home/dev", "/me"), &[("/me/.aws", Via::Mount)]),
        ("a sibling", host().bind(PROJECT, "/work"), &[]),
        ("a longer name", host().directory("/home/dev/.aws-old").bind("/home/dev/.aws-old", "/old"), &[]),
        ("a mount that another covers", host().bind(AWS, "/mnt/config").mask("/mnt"), &[]),
        ("a descriptor of a file", host().descriptor(DESCRIPTOR, KEY), &[("/proc/self/fd/907", Via::Descriptor)]),
        (
            "a descriptor of any directory",
            host().descriptor(DESCRIPTOR, "/usr"),
            &[("/proc/self/fd/907/../home/dev/.aws", Via::Descriptor)],
        ),
        ("a process", host().show_daemon(), &[("/proc/50/root/home/dev/.aws", Via::Process)]),
        ("another user's process", host().show_daemon().run_as(AGENT), &[]),
    ];
    assert_table(Mode::Alone, &aws(), table);
    assert_table(Mode::Supervised, &aws(), table);
}

#[test]
fn only_a_supervisor_knows_of_links_shares_and_inner_mounts() {
    let linked = Machine::new().file("/srv/dotfiles/aws/credentials", "decoy").link(AWS, "/srv/dotfiles/aws");
    let holding_link = host().file("/srv/dotfiles/config", "x").link("/home/dev/.aws/config", "/srv/dotfiles/config");
    let holding_mount = host().filesystem("tmpfs", "/home/dev/.aws/sso");
    let table: &[Row] = &[
        ("it is a link", linked.bind("/srv/dotfiles", "/dots"), &[("/dots/aws", Via::Mount)]),
        ("it holds a link", holding_link.bind("/srv/dotfiles", "/dots"), &[("/dots/config", Via::OtherMount)]),
        ("it holds a mount", holding_mount.bind("/home/dev/.aws/sso", "/cache"), &[("/cache", Via::OtherMount)]),
        (
            "a file in it has a hard link",
            host().hard_link("/home/dev/project/copy", KEY).bind(PROJECT, "/work"),
            &[("/work/copy", Via::HardLink)],
        ),
        ("it is shared", host().share(AWS, "/share"), &[("/share", Via::Mount)]),
        ("its parent is shared", host().share("/home/dev", "/share"), &[("/share/.aws", Via::Mount)]),
    ];
    assert_table(Mode::Supervised, &aws(), table);
    for (about, machine, _) in table {
        assert_eq!(routes(machine, Mode::Alone, aws()), BTreeMap::new(), "{about}");
    }
}

#[test]
fn a_supervisor_tells_a_look_alike_from_the_target() {
    let other_disk = host().filesystem("ext4", "/srv").directory("/srv/home/dev/.aws");
    let table: &[Row] = &[
        ("the same path on another disk", other_disk.bind("/srv/home", "/data"), &[]),
        ("a copy", host().file("/home/dev/project/.aws/credentials", "decoy").bind(PROJECT, "/work"), &[]),
        ("a hard link that is not mounted", host().hard_link("/home/dev/copy", KEY).bind(PROJECT, "/work"), &[]),
        ("a share of a sibling", host().share(PROJECT, "/share"), &[]),
    ];
    assert_table(Mode::Supervised, &aws(), table);
}

#[test]
fn a_glob_is_carried_on_in_each_view() {
    let machine = host().file("/home/dev/project/keys/a.pem", "decoy").file("/srv/b.pem", "decoy");
    let table: &[Row] = &[
        ("above its base", machine.clone().bind("/home", "/h"), &[("/h/dev/project/keys/a.pem", Via::Mount)]),
        ("below its base", machine.clone().bind(PROJECT, "/work"), &[("/work/keys/a.pem", Via::Mount)]),
        ("a match", machine.clone().bind("/home/dev/project/keys/a.pem", "/key"), &[("/key", Via::Mount)]),
        ("outside its base", machine.bind("/srv", "/data"), &[]),
    ];
    assert_table(Mode::Supervised, &Search::new("~/**/*.pem", &[]), table);
}

#[test]
fn an_exception_goes_by_the_hosts_name() {
    let machine = host().file("/home/dev/.aws/config", "x");
    let table: &[Row] = &[
        ("the excepted file", machine.clone().bind("/home/dev/.aws/config", "/a"), &[]),
        ("another file under its name", machine.bind(KEY, "/config"), &[("/config", Via::OtherMount)]),
    ];
    assert_table(Mode::Supervised, &Search::new("~/.aws", &["~/.aws/config".into()]), table);
}
