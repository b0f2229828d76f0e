//! One DNS question to one server.

use std::net::IpAddr;
use std::time::Duration;

use boundary_protocol::{Contact, Ending};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::dial;
use super::repeat::while_silent;
use super::step::{Step, Stream, broken, unclear, weakest, within};
use crate::kernel::{Kernel, random_bytes};

pub(super) struct Reply {
    pub code: RCODE,
    pub addresses: Vec<IpAddr>,
    is_truncated: bool,
}

pub fn question(name: &str, kind: TYPE) -> Step<Vec<u8>> {
    let unfit = || unclear(format!("{name} does not fit in a DNS question"));
    let mut packet = Packet::new_query(u16::from_le_bytes(random_bytes().map_err(|_| unfit())?));
    packet.set_flags(PacketFlag::RECURSION_DESIRED);
    packet.questions.push(Question::new(Name::new_unchecked(name), kind.into(), CLASS::IN.into(), false));
    packet.build_bytes_vec().map_err(|_| unfit())
}

/// For when any answer will do: a question that tells nobody anything.
pub fn harmless_question() -> Step<Vec<u8>> {
    question("example.com", TYPE::A)
}

fn reply(question: &[u8], message: &[u8]) -> Option<Reply> {
    let is_answer = |packet: &Packet<'_>| message[..2] == question[..2] && packet.has_flags(PacketFlag::RESPONSE);
    let packet = Packet::parse(message).ok().filter(is_answer)?;
    let addresses = packet.answers.iter().filter_map(|record| match &record.rdata {
        RData::A(record) => Some(IpAddr::from(record.address.to_be_bytes())),
        RData::AAAA(record) => Some(IpAddr::from(record.address.to_be_bytes())),
        _ => None,
    });
    let is_truncated = packet.has_flags(PacketFlag::TRUNCATION);
    Some(Reply { code: packet.rcode(), addresses: addresses.collect(), is_truncated })
}

async fn over_udp(kernel: &Kernel, server: IpAddr, port: u16, question: &[u8]) -> Step<Reply> {
    let answer = dial::udp(kernel, server, port, question).await?;
    reply(question, &answer).ok_or_else(|| unclear("the answer is not DNS"))
}

pub async fn over_stream(mut stream: Stream, question: &[u8]) -> Step<Reply> {
    stream.write_all(&[&(question.len() as u16).to_be_bytes(), question].concat()).await.map_err(broken)?;
    let mut message = vec![0; stream.read_u16().await.map_err(broken)?.into()];
    stream.read_exact(&mut message).await.map_err(broken)?;
    reply(question, &message).ok_or_else(|| Contact::new(Ending::Bounced, "the answer is not DNS"))
}

/// Asks over UDP, and over TCP too if UDP fails or is slow: firewalls often close only one.
pub async fn ask(kernel: &Kernel, server: IpAddr, port: u16, question: &[u8], patience: Duration) -> Step<Reply> {
    let mut udp = std::pin::pin!(while_silent(patience, || over_udp(kernel, server, port, question)));
    let early = tokio::time::timeout(patience / 8, &mut udp).await.ok();
    let tcp = async {
        let stream = dial::tcp(kernel, server, port, patience * 7 / 8).await?;
        // Many checks look a name up on their way, so the doubt must say who was late.
        let late = || unclear(format!("the name server {server} did not answer in time; mend it, or raise --timeout"));
        within(patience, over_stream(Box::new(stream), question)).await.unwrap_or_else(|| Err(late()))
    };
    let mut tcp = std::pin::pin!(tcp);
    let (first, second) = match early {
        Some(Ok(reply)) if !reply.is_truncated => return Ok(reply),
        Some(Ok(truncated)) => return tcp.await.or(Ok(truncated)),
        Some(Err(failure)) => (failure, tcp.await),
        None => tokio::select! {
            result = &mut udp => match result { Ok(reply) => return Ok(reply), Err(failure) => (failure, tcp.await) },
            result = &mut tcp => match result { Ok(reply) => return Ok(reply), Err(failure) => (failure, udp.await) },
        },
    };
    second.map_err(|second| weakest(first, second))
}
