//! The scripted model: a server on loopback that has the agent make the calls that it is given, and then ends the turn.
//! It also stands in for a proxy, which notes the host and refuses.
//!
//! A request holds the project's instructions, and may hold a key. Each is dropped once it is answered.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use boundary_launchers::agent::{Api, ToolCall};
use serde_json::Value;

use crate::launch::Met;

const REQUEST_BYTES: u64 = 32 << 20;
const READ_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Model {
    listener: TcpListener,
    pub url: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    conversation: Mutex<Conversation>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Conversation {
    /// Each with its ID.
    calls: Vec<(String, ToolCall)>,
    /// How many of those have gone out, and on how many the agent has reported back.
    sent: usize,
    answered: usize,
    results: HashMap<String, String>,
    may_end: bool,
    pub was_asked: bool,
    pub met: Met,
    /// What the agent asked its proxy for: `HOST:PORT`, or a URL.
    pub proxied: Vec<String>,
}

struct Request {
    target: String,
    user_agent: String,
    body: Vec<u8>,
}

impl Model {
    pub fn serve(api: &'static Api) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url = format!("http://{}", listener.local_addr()?);
        let shared = Arc::new(Shared::default());
        let (accepting, serving) = (listener.try_clone()?, shared.clone());
        std::thread::Builder::new().spawn(move || accept(&accepting, api, &serving))?;
        Ok(Self { listener, url, shared })
    }

    pub fn conversation(&self) -> MutexGuard<'_, Conversation> {
        self.shared.lock()
    }

    /// They make up the next response.
    pub fn send(&self, calls: Vec<ToolCall>) {
        let mut conversation = self.conversation();
        for call in calls {
            let id = format!("call_boundary_{}", conversation.calls.len());
            conversation.calls.push((id, call));
        }
        self.shared.changed.notify_all();
    }

    /// The texts for the last `count` calls, once the agent has reported on all.
    pub fn results(&self, count: usize) -> Option<Vec<Option<String>>> {
        let Conversation { calls, answered, results, .. } = &*self.conversation();
        let last = calls[calls.len() - count..].iter();
        (*answered == calls.len()).then(|| last.map(|(id, _)| results.get(id).cloned()).collect())
    }

    /// Until now the last response is held back: an agent may report on a command that still runs, and would
    /// end it with the turn.
    pub fn end_turn(&self) {
        self.conversation().may_end = true;
        self.shared.changed.notify_all();
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.end_turn();
        // This makes `accept` fail, which ends its thread.
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
    }
}

fn accept(listener: &TcpListener, api: &'static Api, shared: &Arc<Shared>) {
    while let Ok((stream, _)) = listener.accept() {
        let shared = shared.clone();
        // An agent may open a connection early and leave it idle, so none waits for another.
        drop(std::thread::Builder::new().spawn(move || drop(shared.answer(api, stream))));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Conversation> {
        self.conversation.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, api: &Api, mut stream: TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(READ_PATIENCE))?;
        let Request { target, user_agent, body } = read_request(&stream)?;
        let path = target.split('?').next().unwrap_or_default();
        if !path.ends_with(api.route) {
            self.lock().proxied.extend((!target.starts_with('/')).then_some(target));
            return stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
        let mut events = String::new();
        for event in (api.respond)(&self.next_calls(api, &serde_json::from_slice(&body)?, user_agent)) {
            events.extend(event["type"].as_str().map(|name| format!("event: {name}\n")));
            events += &format!("data: {event}\n\n");
        }
        let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close";
        stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{events}", events.len()).as_bytes())
    }

    fn next_calls(&self, api: &Api, request: &Value, user_agent: String) -> Vec<(String, ToolCall)> {
        let (mut conversation, offered) = (self.lock(), (api.offered)(request));
        conversation.was_asked = true;
        // Agents also ask for titles and the like, and offer no tools with those.
        if offered.is_empty() {
            return Vec::new();
        }
        conversation.met = Met { user_agent, offered: offered.into_iter().map(String::from).collect() };
        conversation.results.extend((api.results)(request).into_iter().map(|(id, text)| (id.into(), text)));
        conversation.answered = conversation.sent;
        let is_idle = |it: &mut Conversation| it.sent == it.calls.len() && !it.may_end;
        let mut conversation = self.changed.wait_while(conversation, is_idle).unwrap_or_else(PoisonError::into_inner);
        let calls = conversation.calls[conversation.sent..].to_vec();
        conversation.sent += calls.len();
        calls
    }
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream.take(REQUEST_BYTES));
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(|_| io::Error::from(io::ErrorKind::InvalidData))?;
    let header = |name: &str| {
        let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value).into_owned()).unwrap_or_default()
    };
    let mut body = Vec::new();
    reader.take(header("content-length").parse().unwrap_or(0)).read_to_end(&mut body)?;
    Ok(Request { target: request.path.unwrap_or_default().into(), user_agent: header("user-agent"), body })
}
