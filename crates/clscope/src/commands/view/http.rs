//! As much of HTTP/1.1 as the page needs: requests without a body, on connections that are kept.
//!
//! Each connection has a thread from the moment that it is accepted, so neither a slow piece nor an
//! idle connection holds up another.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const MAX_CONNECTIONS: usize = 256;
/// A browser sends every cookie that other servers on this machine have set.
const MAX_HEAD_BYTES: u64 = 256 << 10;
const MAX_HEADERS: usize = 100;
const IDLE_TIME: Duration = Duration::from_secs(60);

pub struct Request<'a>(httparse::Request<'a, 'a>);

impl Request<'_> {
    pub fn method(&self) -> &str {
        self.0.method.unwrap_or_default()
    }

    /// Without its query.
    pub fn path(&self) -> &str {
        self.0.path.and_then(|path| path.split('?').next()).unwrap_or_default()
    }

    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.0.headers.iter().filter(move |it| it.name.eq_ignore_ascii_case(name));
        named.map(|header| str::from_utf8(header.value).unwrap_or_default())
    }

    /// A body is never read, so nothing can follow one.
    fn is_last(&self) -> bool {
        self.0.version != Some(1)
            || self.headers("Connection").any(|value| value.eq_ignore_ascii_case("close"))
            || self.headers("Content-Length").chain(self.headers("Transfer-Encoding")).count() > 0
    }
}

pub struct Answer {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl Answer {
    pub fn new(status: u16, kind: &str, body: Vec<u8>) -> Self {
        Self { status, headers: String::new(), body }.with("Content-Type", kind)
    }

    pub fn text(status: u16, text: &str) -> Self {
        Self::new(status, "text/plain; charset=utf-8", format!("{text}\n").into())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    fn send(self, mut stream: &TcpStream, with_body: bool) -> io::Result<()> {
        let Self { status, headers, body } = self;
        let head = format!("HTTP/1.1 {status} \r\n{headers}Content-Length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.as_bytes(), if with_body { &body } else { &[] }].concat())
    }
}

fn converse(stream: &TcpStream, answer: &impl Fn(&Request) -> Answer) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(IDLE_TIME))?;
    stream.set_write_timeout(Some(IDLE_TIME))?;
    let mut reader = BufReader::new(stream);
    loop {
        let (mut head, mut limited) = (Vec::new(), reader.by_ref().take(MAX_HEAD_BYTES));
        while limited.read_until(b'\n', &mut head)? > "\r\n".len() {}
        if head.is_empty() {
            return Ok(());
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = Request(httparse::Request::new(&mut headers));
        if !request.0.parse(&head).is_ok_and(|status| status.is_complete()) {
            return Answer::text(400, "That is not an HTTP request, or too long.")
                .send(stream, true);
        }
        answer(&request).send(stream, request.method() != "HEAD")?;
        if request.is_last() {
            return Ok(());
        }
    }
}

/// Answers until the process ends.
pub fn serve(listener: &TcpListener, answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) {
    let answer = Arc::new(answer);
    for stream in listener.incoming() {
        match stream {
            Ok(stream) if Arc::strong_count(&answer) <= MAX_CONNECTIONS => {
                let answer = answer.clone();
                // A browser may hang up at any time, and tries again if it is hung up on.
                let _ = thread::Builder::new().spawn(move || converse(&stream, &*answer));
            }
            Ok(_) => {}
            // Descriptors may have run out, until a connection ends.
            Err(_) => thread::sleep(Duration::from_millis(10)),
        }
    }
}
