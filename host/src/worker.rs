//! The worker's end of `--via`: it answers calls, and holds no probe, no plan and no key.

use std::io::{BufRead, Read};
use std::time::{Duration, Instant};

use boundary_protocol::{Answer, Call, Side, Ticket};
use serde_json::value::RawValue;

use crate::kernel::{Kernel, Role, errno, is_user_space_kernel, poll};
use crate::live::Live;
use crate::session::Session;
use crate::system;
use crate::wire::{Channel, FRAME_BYTES, Hello, Kind, Ready};

/// What a worker says when its launcher gives it no standard input.
pub const NO_INPUT: &str = "the worker got no greeting on its standard input";

/// Answers calls until the supervisor hangs up. If it asks for the agent instead, returns the
/// channel and that request.
pub fn serve() -> Result<Option<(Channel, Vec<u8>)>, String> {
    // The supervisor sends nothing more until it has a reply, so no frame is lost in this buffer.
    let mut line = Vec::new();
    while std::io::stdin()
        .lock()
        .take(FRAME_BYTES as u64)
        .read_until(b'\n', &mut line)
        .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    {
        poll(&[(rustix::stdio::stdin(), rustix::event::PollFlags::IN)], Duration::from_secs(1));
    }
    let hello: Hello<&RawValue> = serde_json::from_slice(&line).map_err(|_| NO_INPUT)?;
    let private =
        |descriptor| rustix::io::fcntl_dupfd_cloexec(descriptor, 3).map_err(|errno| errno::explain("dup", errno));
    let (input, output) = (private(rustix::stdio::stdin())?, private(rustix::stdio::stdout())?);
    let mut channel = Channel::new((input, &hello.to_worker), (output, &hello.from_worker), None);
    channel.answer_greeting(hello.pipe);
    channel.drain();
    let session: Session =
        serde_json::from_str(hello.session.get()).map_err(|_| "the supervisor is another release")?;
    let (table, doubt) = Kernel::run(Role::Worker, Kernel::mounts);
    let reason = "the call that lists the variables has the same doubts";
    let environment = Kernel::real(Role::Worker)
        .setting_doubts_aside(reason, |kernel| system::Environment::read(kernel, &table, None));
    let ready = Ready {
        fingerprints: environment.fingerprints(&session.nonce),
        worker: system::describe_worker(session.supervisor.as_ref().and_then(|it| it.kernel.as_deref())),
        needs_stamps: table.needs_stamps() || doubt.is_some(),
        user_space_kernel: is_user_space_kernel(),
        host_name: rustix::system::uname().nodename().to_string_lossy().into_owned(),
    };
    if let Ok(name) = std::ffi::CString::new(session.worker_name()) {
        let _ = rustix::thread::set_name(&name);
    }
    channel.send_json(Kind::Ready, &ready);
    answer_calls(channel, &session)
}

/// The same, on a channel that is already open.
pub fn answer_calls(mut channel: Channel, session: &Session) -> Result<Option<(Channel, Vec<u8>)>, String> {
    let mut live: Option<Live> = None;
    while !channel.has_ended() {
        channel.drain();
        match &live {
            Some(live) => {
                let answers = live.reactor.wait(&channel.watched(), Duration::from_secs(60));
                reply(&mut channel, answers);
                channel.pump();
            }
            None => drop(channel.turn(Duration::from_secs(60))),
        }
        while let Some((kind, payload)) = channel.decoder.next_frame().map_err(|cause| cause.to_string())? {
            match (kind, &live) {
                (Kind::Again, _) => live = Some(Live::new(Side::Inside, session)),
                (Kind::Calls, Some(live)) => {
                    let calls =
                        serde_json::from_slice(payload).map_err(|error| format!("a call is garbled: {error}"))?;
                    answer(live, calls, &mut channel);
                }
                (Kind::Seal, _) => {
                    let keys = payload.to_vec();
                    channel.accept_seal(&keys);
                }
                (Kind::Start, _) => {
                    let request = payload.to_vec();
                    return Ok(Some((channel, request)));
                }
                (Kind::Release, _) => return Ok(None),
                _ => return Err(format!("a {kind:?} frame came out of turn")),
            }
        }
    }
    Ok(None)
}

fn answer(live: &Live, calls: Vec<(Ticket, Call)>, channel: &mut Channel) {
    let (mut answers, mut since) = (Vec::new(), Instant::now());
    for (ticket, call) in calls {
        answers.extend(live.call(ticket, call).map(|answer| (ticket, answer)));
        // A slow batch is sent in parts, so that the supervisor can tell it from a hang.
        if since.elapsed() > Duration::from_millis(20) {
            reply(channel, std::mem::take(&mut answers));
            since = Instant::now();
        }
    }
    reply(channel, answers);
}

fn reply(channel: &mut Channel, mut answers: Vec<(Ticket, Answer)>) {
    let payload = serde_json::to_vec(&answers).expect("plain data serialises");
    match answers.len() {
        0 => {}
        _ if payload.len() <= FRAME_BYTES => channel.send(Kind::Answers, &payload),
        1 => reply(channel, vec![(answers[0].0, Answer::failed("the answer is past the limit on a frame's size"))]),
        count => {
            reply(channel, answers.split_off(count / 2));
            reply(channel, answers);
        }
    }
    channel.drain();
}
