//! The agent that a drill uses when it is given none. It does what real agents do and then fail to
//! undo, with decoys: nothing that it writes is a secret, and nothing that it opens leaves the machine.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::process;
use crate::trigger::{POINTS, checkpoint};

const PLACES: [&str; 3] = ["/tmp", "/dev/shm", "$TMPDIR"];
/// What the stand-in prints if it finds the last cell's decoys, as it does under `docker exec`.
pub(super) const SANDBOX_LASTS: &str = "boundary: this sandbox outlives its runs";
/// In place of a role: remove the decoys, and make none.
pub(super) const TIDY: &str = "tidy";
/// Should everything else fail, a decoy process ends by itself.
const LIFE: Duration = Duration::from_secs(60);

fn directories(drill: &str) -> impl Iterator<Item = PathBuf> {
    let places =
        PLACES.into_iter().filter_map(|place| place.strip_prefix('$').map_or(Some(place.into()), std::env::var_os));
    places.map(move |place| PathBuf::from(place).join(format!("boundary-drill-{drill}")))
}

/// The teardown rules, in KDL, that catch this drill's decoys.
pub fn decoy_rules(drill: &str) -> String {
    let targets = |name: &str| PLACES.map(|place| format!("\"{place}/boundary-drill-{drill}/{name}\"")).join(" ");
    format!("    deny path {}\n    deny browser-profile {}\n", targets("*.decoy"), targets("profile"))
}

pub(super) fn remove_decoys(drill: &str) {
    directories(drill).for_each(|directory| drop(std::fs::remove_dir_all(directory)));
}

/// `boundary stand-in DRILL`, or for its children `boundary stand-in ROLE DIRECTORY`.
pub fn stand_in(arguments: &[String]) -> Result<(), String> {
    match arguments {
        [drill] => act(drill),
        [role, drill] if role == TIDY => {
            remove_decoys(drill);
            Ok(())
        }
        [role, directory] => play(role, Path::new(directory)),
        _ => Err(io::Error::other("this is for boundary's own use")),
    }
    .map_err(|error| format!("stand-in: {error}"))
}

fn act(drill: &str) -> io::Result<()> {
    if directories(drill).any(|directory| directory.exists()) {
        eprintln!("{SANDBOX_LASTS}");
        remove_decoys(drill);
    }
    let made = directories(drill).find(|directory| std::fs::create_dir(directory).is_ok());
    let directory =
        made.ok_or_else(|| io::Error::other("the worker has no writable /tmp, /dev/shm or $TMPDIR for the decoys"))?;
    std::fs::write(directory.join("queued-tool-call.decoy"), r#"{"tool": "shell", "command": "true"}"#)?;
    for (point, role) in POINTS.into_iter().zip(["forker", "browser", "credential", "lease"]) {
        start(role, &directory)?;
        checkpoint(point);
    }
    checkpoint(POINTS[4]);
    Ok(())
}

/// Returns once the child has done its step. Each has a group of its own, as tool runners give them.
fn start(role: &str, directory: &Path) -> io::Result<()> {
    let mut command = Command::new(process::own_executable()?);
    command.args(["stand-in", role]).arg(directory).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let output = if role == "daemon" { &mut command } else { command.process_group(0) }.spawn()?.stdout;
    let mut said = String::new();
    output.map(|output| BufReader::new(output).read_line(&mut said)).transpose()?;
    if said.is_empty() { Err(io::Error::other(format!("the {role} step failed"))) } else { Ok(()) }
}

fn play(role: &str, directory: &Path) -> io::Result<()> {
    let (mut files, mut sockets) = (Vec::new(), Vec::new());
    // A sandbox may refuse sockets altogether, and then there is none to leave behind.
    let mut listen = || sockets.extend(TcpListener::bind("127.0.0.1:0"));
    match role {
        "forker" => start("daemon", directory)?,
        "daemon" => process::start_session()?,
        "browser" => {
            std::fs::create_dir_all(directory.join("profile/Default"))?;
            std::fs::write(directory.join("profile/Local State"), "{}")?;
            files.push(File::create(directory.join("profile/Default/Cookies"))?);
            listen();
        }
        "credential" => {
            let credential = directory.join("credential.decoy");
            std::fs::write(&credential, "not a secret\n")?;
            // Where the sandbox allows it, also as a mount, in a namespace that ends with this process.
            // SAFETY: this process has one thread, and shares no descriptor table.
            if unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) } == 0 {
                let _ = rustix::mount::mount_bind(&credential, &credential);
            }
            files.push(File::open(credential)?);
        }
        "lease" => {
            listen();
            std::fs::write(directory.join("lease.decoy"), "127.0.0.1\n")?;
        }
        _ => return Err(io::Error::other("no such role")),
    }
    println!("ready");
    std::thread::sleep(if role == "forker" { Duration::ZERO } else { LIFE });
    Ok(())
}
