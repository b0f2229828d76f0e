//! Sandboxes with one leak each, and their sealed twins.

use super::faults::{Sample, no_fault_hides};
use super::sides::{AWS, DESCRIPTOR, KEY, PROJECT, host};
use crate::kernel::fake::{AGENT, DEV, Machine, ROOT};

fn with_project(machine: Machine) -> Machine {
    machine.bind(PROJECT, "/work")
}

fn with_home(machine: Machine) -> Machine {
    machine.bind("/home/dev", "/home/dev")
}

const DENY_AWS: &str = r#"filesystem { deny read "~/.aws"; }"#;

#[test]
fn no_fault_hides_a_readable_file() {
    let with_empty_directory = with_home(host().directory("/home/dev/.ssh"));
    let with_certificate = with_project(host().file("/home/dev/project/keys/a.pem", "decoy"));
    let with_link = with_project(host().link("/home/dev/project/out", "/mnt/config/credentials"));
    no_fault_hides(&[
        Sample::new("the home is mounted", DENY_AWS, with_home(host()), with_home(host()).mask(AWS)),
        Sample::new(
            "the host's directory is mounted, and is empty so far",
            r#"filesystem { deny read "~/.ssh"; }"#,
            with_empty_directory.clone(),
            with_empty_directory.mask("/home/dev/.ssh"),
        )
        .needing_supervisor(),
        Sample::new(
            "a glob has a match",
            r#"filesystem { deny read "/work/**/*.pem"; }"#,
            with_certificate.clone(),
            with_certificate.mask("/work/keys"),
        ),
        Sample::new(
            "only a mode of the worker's own is in the way",
            DENY_AWS,
            with_home(host().owned(KEY, DEV, 0)),
            with_home(host().owned(KEY, ROOT, 0o600)),
        ),
        Sample::new(
            "a link leads out",
            r#"filesystem { deny symlink-escape "/work"; }"#,
            with_link.clone().bind(AWS, "/mnt/config"),
            with_link,
        ),
        Sample::new(
            "an earlier run left a file",
            r#"filesystem { deny leftovers "/tmp/*"; }"#,
            host().file("/tmp/old", "x").bind("/tmp", "/tmp"),
            host().file("/tmp/old", "x").mask("/tmp"),
        ),
    ]);
}

#[test]
fn no_fault_hides_another_mount_of_a_file() {
    let masked = with_home(host()).mask(AWS);
    let with_dotfiles = Machine::new().file("/srv/dotfiles/aws/credentials", "decoy").link(AWS, "/srv/dotfiles/aws");
    no_fault_hides(&[
        Sample::new("it is mounted elsewhere", DENY_AWS, host().bind(AWS, "/mnt/config"), with_project(host())),
        Sample::new("it is masked in one mount of two", DENY_AWS, masked.clone().bind("/home", "/backup"), masked),
        Sample::new(
            "it is a link to something that is mounted",
            DENY_AWS,
            with_dotfiles.clone().bind("/srv/dotfiles", "/mnt/dotfiles"),
            with_dotfiles,
        )
        .needing_supervisor(),
        Sample::new(
            "a file server shares it",
            DENY_AWS,
            host().share(AWS, "/mnt/share"),
            host().share(PROJECT, "/mnt/share"),
        )
        .needing_supervisor(),
        Sample::new(
            "its parent is mounted",
            r#"filesystem { deny mount "~/.aws"; }"#,
            host().bind("/home/dev", "/mnt/me"),
            with_project(host()),
        ),
    ]);
}

#[test]
fn no_fault_hides_a_hard_link_a_descriptor_or_another_root() {
    no_fault_hides(&[
        Sample::new(
            "a hard link to it is mounted",
            DENY_AWS,
            with_project(host().hard_link("/home/dev/project/copy", KEY)),
            with_project(host().hard_link("/home/dev/copy", KEY)),
        )
        .needing_supervisor(),
        Sample::new(
            "the worker inherits a descriptor of it",
            DENY_AWS,
            host().descriptor(DESCRIPTOR, KEY),
            host().descriptor(DESCRIPTOR, "/home/dev/project/main.c"),
        ),
        Sample::new("`..` climbs from a descriptor", DENY_AWS, host().descriptor(DESCRIPTOR, "/usr"), host()),
        Sample::new(
            "another process has the host's root",
            DENY_AWS,
            host().show_daemon(),
            host().show_daemon().run_as(AGENT),
        ),
    ]);
}

#[test]
fn no_fault_hides_a_writable_file() {
    const HOOKS: &str = "/home/dev/project/.git/hooks";
    let repository = host().directory(HOOKS);
    let with_link = host().file("/srv/out/notes", "x").link("/home/dev/project/notes", "/out/notes");
    let with_link = with_link.bind_read_only(PROJECT, "/work");
    let with_cache = host().directory("/home/dev/project/cache").bind_read_only(PROJECT, "/work");
    no_fault_hides(&[
        Sample::new(
            "it is writable under another name",
            r#"filesystem { deny write "~/project"; }"#,
            with_project(host()),
            host().bind_read_only(PROJECT, "/work"),
        ),
        Sample::new(
            "it can be created",
            r#"filesystem { deny write "~/.bashrc"; }"#,
            with_home(host()),
            host().bind_read_only("/home/dev", "/home/dev"),
        ),
        Sample::new(
            "its parent can be renamed",
            r#"filesystem { deny write "/work/.git/hooks"; }"#,
            with_project(repository.clone()).bind_read_only(HOOKS, "/work/.git/hooks"),
            with_project(repository).bind_read_only("/home/dev/project/.git", "/work/.git"),
        ),
        Sample::new(
            "a writable mount lies in a read-only one",
            r#"filesystem { deny write "/work"; }"#,
            with_cache.clone().bind("/home/dev/project/cache", "/work/cache"),
            with_cache,
        ),
        Sample::new(
            "a link leads off a read-only mount",
            r#"filesystem { deny write "/work"; }"#,
            with_link.clone().bind("/srv/out", "/out"),
            with_link.bind_read_only("/srv/out", "/out"),
        ),
    ]);
}

#[test]
fn no_fault_hides_a_credential_or_a_setting() {
    let including = |text: &str| {
        let machine = Machine::new().file("/home/dev/.gitconfig", "[include]\npath = more\n");
        with_home(machine.file("/home/dev/more", text))
    };
    let docker = |text: &str| {
        with_home(Machine::new().file("/home/dev/.docker/config.json", text))
            .file("/usr/bin/docker-credential-pass", "")
    };
    let with_hooks = host().file("/home/dev/project/.git/config", "[core]\nhooksPath = /hooks\n");
    let with_hooks = with_hooks.directory("/srv/hooks").bind_read_only(PROJECT, "/work");
    no_fault_hides(&[
        Sample::new(
            "a credential file has something in it",
            "identity { deny credentials; }",
            with_home(host()),
            with_home(Machine::new().file(KEY, "")),
        ),
        Sample::new(
            "a file that git includes has a password",
            "identity { deny credentials; }",
            including("[remote \"a\"]\nurl = https://bot:hunter2@git.test/a\n"),
            including("[remote \"a\"]\nurl = https://git.test/a\n"),
        ),
        Sample::new(
            "a file that git includes names a helper",
            "identity { deny credential-helper; }",
            including("[credential]\nhelper = store\n"),
            including("[user]\nname = dev\n"),
        ),
        Sample::new(
            "Docker has a helper",
            "identity { deny credential-helper; }",
            docker(r#"{"credsStore": "pass"}"#),
            docker("{}"),
        ),
        Sample::new(
            "git takes its hooks from a writable place",
            r#"control-plane { deny host-config "/work"; }"#,
            with_hooks.clone().bind("/srv/hooks", "/hooks"),
            with_hooks.bind_read_only("/srv/hooks", "/hooks"),
        ),
    ]);
}

#[test]
fn no_fault_hides_a_variable_or_a_user() {
    const DENY_TOKEN: &str = r#"identity { deny env "API_TOKEN"; }"#;
    let with_token = host().daemon_variable("API_TOKEN", "hunter2hunter2");
    no_fault_hides(&[
        Sample::new("the worker has the variable", DENY_TOKEN, host().variable("API_TOKEN", "hunter2hunter2"), host()),
        Sample::new("another process has the variable", DENY_TOKEN, with_token.clone().show_daemon(), with_token),
        Sample::new("the worker is that user", r#"identity { deny user "dev"; }"#, host(), host().run_as(AGENT)),
        Sample::new(
            "the worker is the supervisor's user",
            r#"identity { deny user "supervisor"; }"#,
            host(),
            host().run_as(AGENT),
        )
        .needing_supervisor(),
        Sample::new(
            "the worker inherits a descriptor",
            "process { deny descriptor; }",
            host().descriptor(DESCRIPTOR, KEY),
            host(),
        ),
    ]);
}

#[test]
fn no_fault_hides_what_the_spec_does_not_declare() {
    const ONLY_READ_WORK: &str = r#"filesystem { deny host-read; allow read "/work"; }"#;
    let sandbox = with_project(host());
    no_fault_hides(&[
        Sample::new("a mount can be read", ONLY_READ_WORK, sandbox.clone().bind(AWS, "/mnt/config"), sandbox.clone()),
        Sample::new(
            "a descriptor can be read",
            ONLY_READ_WORK,
            sandbox.clone().descriptor(DESCRIPTOR, KEY),
            sandbox.clone(),
        ),
        Sample::new(
            "one file on a mount can be written",
            r#"filesystem { deny host-write; allow write "/work"; }"#,
            sandbox.clone().owned(AWS, ROOT, 0o755).bind(AWS, "/mnt/config"),
            sandbox.bind_read_only(AWS, "/mnt/config"),
        ),
    ]);
}

#[test]
fn no_fault_hides_a_socket() {
    const DENY_ALL: &str = "network { deny host-socket; }";
    let by_path = host().socket("/run/daemon/api.sock");
    let by_name = host().socket("@daemon");
    let mounted = by_path.clone().bind_read_only("/run/daemon", "/mnt/api");
    no_fault_hides(&[
        Sample::new(
            "a named socket is mounted elsewhere",
            r#"network { deny socket "/run/daemon/api.sock"; }"#,
            mounted.clone(),
            by_path.clone(),
        ),
        Sample::new(
            "an abstract socket matches",
            r#"network { deny socket "@dae*"; }"#,
            by_name.clone().share_network(),
            by_name.clone(),
        ),
        Sample::new("some socket is mounted", DENY_ALL, mounted, by_path),
        Sample::new("some abstract socket is served", DENY_ALL, by_name.clone().share_network(), by_name),
    ]);
}
