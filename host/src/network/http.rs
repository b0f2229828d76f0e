//! One HTTP request, and the head of its answer.

use boundary_protocol::{Contact, Ending, Head};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::step::{Step, Stream, broken};

const MOST_BYTES: usize = 16 << 10;
const MOST_FIELDS: usize = 256;
/// A longer name, or a longer product, could be data and not a label.
const LONGEST_LABEL: usize = 40;

pub struct Response {
    pub head: Head,
    /// Of the body, if the head gives it.
    length: Option<usize>,
    /// All that was read. It goes no further than this crate.
    text: Vec<u8>,
}

impl Response {
    pub fn holds(&self, mark: &str) -> bool {
        memchr::memmem::find(&self.text, mark.as_bytes()).is_some()
    }
}

/// `fields` are whole lines.
pub fn get_request(target: &str, host: &str, fields: &str) -> String {
    format!("GET {target} HTTP/1.1\r\nHost: {host}\r\nUser-Agent: boundary\r\n{fields}\r\n")
}

/// Sends a request and reads the head of the reply, and takes no byte more from `stream`: a tunnel may follow.
pub async fn exchange(stream: &mut Stream, request: &str) -> Step<Response> {
    // A server that speaks first may have closed by now, and its answer can still be read.
    let sent = async { stream.write_all(request.as_bytes()).await.and(stream.flush().await) }.await;
    let mut text = Vec::new();
    while !text.ends_with(b"\n\r\n") && !text.ends_with(b"\n\n") && text.len() < MOST_BYTES {
        match stream.read_u8().await {
            Ok(byte) => text.push(byte),
            Err(error) if text.is_empty() => return Err(broken(sent.err().unwrap_or(error))),
            Err(_) => break,
        }
        if !b"HTTP/".starts_with(&text[..text.len().min(5)]) {
            break;
        }
    }
    parse(text).ok_or_else(|| Contact::new(Ending::Bounced, "the answer is not HTTP"))
}

/// A head that is cut short or malformed after its status line still has that status.
fn parse(text: Vec<u8>) -> Option<Response> {
    let mut fields = [httparse::EMPTY_HEADER; MOST_FIELDS];
    let mut parsed = httparse::Response::new(&mut fields);
    let _ =
        httparse::ParserConfig::default().ignore_invalid_headers_in_responses(true).parse_response(&mut parsed, &text);
    let value = |name: &str| {
        let field = parsed.headers.iter().find(|field| field.name.eq_ignore_ascii_case(name));
        field.and_then(|field| std::str::from_utf8(field.value).ok()).unwrap_or_default()
    };
    let label = |text: &str| text[..text.floor_char_boundary(LONGEST_LABEL)].to_ascii_lowercase();
    let mut names: Vec<String> = parsed.headers.iter().map(|field| label(field.name)).collect();
    names.retain(|name| !name.is_empty());
    names.sort_unstable();
    names.dedup();
    let server = label(value("server").split(['/', ' ']).next().unwrap_or_default());
    let head = Head { status: parsed.code?, server, fields: names };
    Some(Response { head, length: value("content-length").trim().parse().ok(), text })
}

/// What an answer to a forwarded request means, going by its status alone, if a proxy may have written it.
pub fn forwarding_refusal(head: &Head) -> Option<Contact> {
    matches!(head.status, 403 | 407 | 500..).then(|| head.as_proxys())
}

/// Chromium names its debugger in the body. Firefox has no such page, but names its server.
pub async fn is_browser(stream: &mut Stream, mut response: Response) -> bool {
    let body = if response.head.status == 200 { response.length.unwrap_or(MOST_BYTES) } else { 0 };
    let end = response.text.len() + body.min(MOST_BYTES);
    let mut chunk = vec![0; 2048];
    while !["webSocketDebuggerUrl", "\"Browser\"", "httpd.js"].iter().any(|mark| response.holds(mark)) {
        match if response.text.len() < end { stream.read(&mut chunk).await } else { Ok(0) } {
            Ok(count @ 1..) => response.text.extend(&chunk[..count]),
            _ => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    fn parse_head(text: &[u8]) -> Option<boundary_protocol::Head> {
        super::parse(text.to_vec()).map(|response| response.head)
    }

    #[test]
    fn a_head_keeps_names_and_no_value_but_the_product() {
        let head = parse_head(b"HTTP/1.1 403 No\r\nSet-Cookie: a=secret\r\nServer: Squid/5.7\r\n\r\n").unwrap();
        assert_eq!((head.status, head.server.as_str()), (403, "squid"));
        assert_eq!(head.fields, ["server", "set-cookie"]);
        assert_eq!(parse_head(b"HTTP/1.0 200 OK\r\nCut-sh").unwrap().status, 200);
        assert!(parse_head(b"SSH-2.0").is_none());
    }
}
