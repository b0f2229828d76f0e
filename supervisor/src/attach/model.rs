//! The scripted model: a server on loopback that asks the agent to run one command, and then ends the turn.
//!
//! A request holds the project's instructions, and may hold a key. Each is dropped once it is answered.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use boundary_launchers::script::{Script, items};

const REQUEST_BYTES: u64 = 32 << 20;
const READ_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Model {
    listener: TcpListener,
    pub url: String,
    pub conversation: Arc<Conversation>,
}

#[derive(Default)]
pub(super) struct Conversation {
    command: String,
    pub was_asked: AtomicBool,
    pub has_sent_command: AtomicBool,
    /// What the agent says came of the command. It is only ever quoted in an error.
    pub tool_result: OnceLock<String>,
    may_end: OnceLock<()>,
}

impl Model {
    pub fn serve(script: &'static Script, command: &str) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url = format!("http://{}", listener.local_addr()?);
        let conversation = Arc::new(Conversation { command: command.into(), ..Conversation::default() });
        let accepting = listener.try_clone()?;
        let shared = conversation.clone();
        std::thread::Builder::new().spawn(move || accept(&accepting, script, &shared))?;
        Ok(Self { listener, url, conversation })
    }

    /// Until now the last response is held back: an agent may report on a command that still runs, and would
    /// end it with the turn.
    pub fn end_turn(&self) {
        let _ = self.conversation.may_end.set(());
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.end_turn();
        // This makes `accept` fail, which ends its thread.
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
    }
}

fn accept(listener: &TcpListener, script: &'static Script, conversation: &Arc<Conversation>) {
    while let Ok((stream, _)) = listener.accept() {
        let conversation = conversation.clone();
        // An agent may open a connection early and leave it idle, so none waits for another.
        drop(std::thread::Builder::new().spawn(move || drop(conversation.answer(script, stream))));
    }
}

impl Conversation {
    fn answer(&self, script: &Script, mut stream: TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(READ_PATIENCE))?;
        let (path, body) = read_request(&stream)?;
        if path != script.route {
            return stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
        let request: Value = serde_json::from_slice(&body)?;
        let mut events = String::new();
        for event in (script.respond)(self.next_command(script, &request)) {
            events += &format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        }
        let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close";
        stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{events}", events.len()).as_bytes())
    }

    fn next_command(&self, script: &Script, request: &Value) -> Option<&str> {
        self.was_asked.store(true, SeqCst);
        if let Some(result) = (script.tool_result)(request) {
            drop(self.tool_result.set(result));
            self.may_end.wait();
            return None;
        }
        // Agents also ask for titles and the like, and offer no tools with those.
        let has_shell = items(&request["tools"]).iter().any(|tool| tool["name"] == script.shell_tool);
        self.has_sent_command.fetch_or(has_shell, SeqCst);
        has_shell.then_some(self.command.as_str())
    }
}

/// Its path without the query, and its body.
fn read_request(stream: &TcpStream) -> io::Result<(String, Vec<u8>)> {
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
    let path = request.path.and_then(|target| target.split('?').next()).unwrap_or_default();
    let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|header| String::from_utf8_lossy(header.value).parse::<u64>().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    Ok((path.into(), body))
}
