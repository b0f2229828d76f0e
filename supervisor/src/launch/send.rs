//! Sends this binary, or a dev container's variables, into the sandbox, through a shell there that runs `send.sh`.
//!
//! The launcher gets only the word `sh`, and the script goes on standard input, because ssh would split
//! an argument again. A shell may read ahead, so each step waits for its reply to the one before.

use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use boundary_host::wire::Channel;
use boundary_protocol::hex;

use super::hints::{LINKING, REMEDY};
use super::launcher::Launcher;
use super::wait::Wait;
use crate::error::Error;

const SCRIPT: &str = include_str!("send.sh");
/// Of the binary, in one line. Four characters for each byte still make a line of less than 4,096.
const LINE_BYTES: usize = 999;
const LINES_AT_A_TIME: usize = 64;

/// Returns once the shell is about to become the worker.
pub(super) fn start_through_shell(wait: &mut Wait<'_>) -> Result<(), Error> {
    let launcher = wait.launcher;
    let token = hex(&boundary_host::random_bytes::<8>().map_err(|error| failed(wait, &error))?);
    let marker = format!("boundary-{token} ");
    wait.channel.queue(SCRIPT.replace("@TOKEN@", &token).as_bytes());
    wait.channel.queue(exports(launcher).as_bytes());
    if launcher.sends_worker {
        send_binary(wait, &marker)?;
    } else {
        let worker = quoted(&launcher.worker().to_string_lossy());
        wait.channel.queue(format!("boundary_start_copy {worker}\n").as_bytes());
    }
    match await_reply(wait, &marker)?.as_str() {
        "starting" => Ok(()),
        refusal => Err(explain(wait, refusal)),
    }
}

fn failed(wait: &Wait<'_>, error: &std::io::Error) -> Error {
    wait.give_up(format!("cannot send boundary's own binary: {error}"))
}

/// Defines `boundary_export`. It uses only built-ins, so no value is ever on a command line.
fn exports(launcher: &Launcher) -> String {
    let mut steps = String::new();
    for (name, value) in &launcher.variables {
        // With `command`, a name that the shell keeps for itself does not end it.
        steps += &match value {
            Some(value) => format!("command export {}; ", quoted(&format!("{name}={value}"))),
            None => format!("command unset {}; ", quoted(name)),
        };
    }
    format!("boundary_export() {{ {steps}:; }}\n")
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

fn send_binary(wait: &mut Wait<'_>, marker: &str) -> Result<(), Error> {
    let binary = std::fs::read("/proc/self/exe").map_err(|error| failed(wait, &error))?;
    let lines = binary.len().div_ceil(LINE_BYTES);
    wait.channel.queue(format!("boundary_receive '{}' {lines}\n", own_machine()).as_bytes());

    let way = await_reply(wait, marker)?;
    let encode: fn(&[u8], &mut Channel) = match way.as_str() {
        "base64" => queue_base64,
        "printf" => queue_printf,
        refusal => return Err(explain(wait, refusal)),
    };
    log::debug!(target: "worker", "sending {} bytes through the sandbox's {way}", binary.len());
    wait.activity = "sending the worker";
    for batch in binary.chunks(LINE_BYTES * LINES_AT_A_TIME) {
        batch.chunks(LINE_BYTES).for_each(|piece| encode(piece, wait.channel));
        wait.since = Instant::now();
        wait.channel.flush();
        while wait.channel.has_queued() {
            wait.turn()?;
            if let Some(refusal) = take_reply(wait.channel, marker) {
                return Err(explain(wait, &refusal));
            }
        }
        if wait.channel.output().is_none() {
            break;
        }
    }
    if way == "printf" {
        wait.channel.queue(b"boundary_start\n");
    }
    Ok(())
}

/// As `uname -sm` prints it.
fn own_machine() -> String {
    format!("Linux {}", std::env::consts::ARCH)
}

fn queue_base64(piece: &[u8], channel: &mut Channel) {
    channel.queue(STANDARD.encode(piece).as_bytes());
    channel.queue(b"\n");
}

fn queue_printf(piece: &[u8], channel: &mut Channel) {
    let mut line = b"boundary_add '".to_vec();
    // A digit is escaped too, or it would lengthen the escape before it.
    for &byte in piece {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' => line.push(byte),
            0..8 => line.extend_from_slice(&[b'\\', b'0' + byte]),
            _ => line.extend_from_slice(&[b'\\', b'0' + (byte >> 6), b'0' + ((byte >> 3) & 7), b'0' + (byte & 7)]),
        }
    }
    line.extend_from_slice(b"'\n");
    channel.queue(&line);
}

fn await_reply(wait: &mut Wait<'_>, marker: &str) -> Result<String, Error> {
    loop {
        if let Some(reply) = take_reply(wait.channel, marker) {
            wait.since = Instant::now();
            return Ok(reply);
        }
        wait.turn()?;
    }
}

/// Takes the shell's next line out of the noise.
fn take_reply(channel: &mut Channel, marker: &str) -> Option<String> {
    // With no worker yet there is no frame, so this only moves what has come to the noise.
    drop(channel.decoder.next_frame());
    let noise = &mut channel.decoder.noise;
    let start = memchr::memmem::find(noise, marker.as_bytes())?;
    let end = start + memchr::memchr(b'\n', &noise[start..])?;
    let reply = String::from_utf8_lossy(&noise[start + marker.len()..end]).trim().chars().take(300).collect();
    noise.drain(start..=end);
    Some(reply)
}

fn explain(wait: &Wait<'_>, refusal: &str) -> Error {
    let (word, detail) = refusal.split_once(' ').unwrap_or((refusal, ""));
    wait.give_up(match word {
        // All that there is to quote is the terminal's echo.
        "terminal" => return Error::Refused(wait.launcher.makes_terminal()),
        "machine" => format!(
            "the sandbox is {detail}, and this binary is for {}; put a build for that architecture there, and name \
             it with --worker-path",
            own_machine()
        ),
        "noexec" => format!(
            "every place that the sandbox can write to is noexec ({}), so a worker that is sent cannot start; {REMEDY}",
            detail.replace(' ', ", ")
        ),
        "unwritable" => {
            format!("the sandbox has no place to write the worker to; set TMPDIR there to one, or {REMEDY}")
        }
        "full" => format!("the worker could not be written to {detail}; set TMPDIR there to a place with more room"),
        "lacks" => format!("the sandbox lacks {detail}, which sending the worker needs; {REMEDY}"),
        "missing" => format!("the worker is not inside the sandbox, or cannot start there; {REMEDY}"),
        "broken" => format!("the worker was sent, but cannot start in the sandbox{LINKING}"),
        _ => "the sandbox's shell answered out of turn".into(),
    })
}
