//! A proxy in front of a bucket that plants faults.

use super::bucket::Bucket;
use super::http::{Reply, Request, Server};
use std::io::{Read, Write};
use std::net::TcpStream;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Status(u16, &'static str),
    Reset,
    /// The connection closes halfway through the body.
    CutBody,
    /// Nothing follows the first half of the body.
    StalledBody,
    Silence,
}

pub const SLOW_DOWN: Fault = Fault::Status(503, "SlowDown");

/// `decide` may sleep, to delay the request.
pub fn proxy(
    bucket: &Bucket,
    decide: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static,
) -> Server {
    let upstream = bucket.address;
    Server::start(move |request| {
        let forward = || {
            let (mut stream, mut reply) = (TcpStream::connect(upstream).ok()?, Vec::new());
            let head = format!("{}connection: close\r\n\r\n", request.head);
            stream.write_all(&[head.as_bytes(), &request.body].concat()).ok()?;
            stream.read_to_end(&mut reply).ok().map(|_| reply)
        };
        let half = || {
            let reply = forward()?;
            let body = memchr::memmem::find(&reply, b"\r\n\r\n")? + 4;
            Some(reply[..body.midpoint(reply.len())].to_vec())
        };
        let reply = match decide(request) {
            None => forward().map(Reply::Close),
            Some(Fault::Status(status, code)) => Some(Reply::s3_error(status, code)),
            Some(Fault::CutBody) => half().map(Reply::Close),
            Some(Fault::StalledBody) => half().map(Reply::Hang),
            Some(Fault::Silence) => Some(Reply::Hang(vec![])),
            Some(Fault::Reset) => None,
        };
        reply.unwrap_or(Reply::Reset)
    })
}

pub fn is_sample(request: &Request) -> bool {
    request.target().ends_with(".jpg")
}
