//! Whom `clscope view` answers.

use super::Served;
use crate::support::{Case, eventually, program};
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

impl Served {
    /// `127.0.0.1:PORT`, and the token.
    fn parts(&self) -> (&str, &str) {
        self.address.trim_start_matches("http://").trim_end_matches('/').split_once('/').unwrap()
    }

    /// The status, and the whole answer.
    fn ask(&self, method: &str, path: &str, headers: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(self.parts().0).unwrap(), String::new());
        write!(stream, "{method} {path} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer.split(' ').nth(1).unwrap().parse().unwrap(), answer)
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.ask("GET", path, "Host: localhost\r\n")
    }
}

#[test]
fn only_a_loopback_name_with_the_token_is_answered() {
    let case = Case::on_pocl();
    let trace = case.record(&[], program("page"), &["many", "3"]).trace;
    let [served, other] = [(); 2].map(|()| Served::start(&case, &trace, &["--no-open"]));
    let (socket, token) = served.parts();
    assert!(socket.starts_with("127.0.0.1:") && token.len() == 32, "{}", served.address);

    let summary = format!("/{token}/summary");
    for host in [socket, "localhost:9000", "LOCALHOST", "[::1]:80"] {
        let (status, answer) = served.ask("GET", &summary, &format!("Host: {host}\r\n"));
        assert!(status == 200 && answer.contains("\"bump\""), "{host}: {answer}");
    }
    for headers in [
        "",
        "Host: site.example\r\n",
        "Host: localhost.example:80\r\n",
        "Host: localhost:x.example\r\n",
        "Host: localhost\r\nHost: site.example\r\n",
    ] {
        assert_eq!(served.ask("GET", &summary, headers).0, 403, "{headers}");
    }
    for key in ["", &token[..31], &format!("{token}0"), other.parts().1] {
        let (status, answer) = served.get(&format!("/{key}/summary"));
        assert!(status == 403 && !answer.contains(token), "{key}: {answer}");
    }
    assert_eq!(served.ask("POST", &summary, "Host: localhost\r\n").0, 405);
    assert_eq!(served.get(&format!("/{token}")).0, 302);
    let absent = ["slices/0/0/9", "slices/0/99/0", "slices/0", "details/7/0/0", "details/0/1/0"];
    for name in absent.into_iter().chain(["kernel/-1", "kernel/9999", "source/../clscope"]) {
        assert_eq!(served.get(&format!("/{token}/{name}")).0, 404, "{name}");
    }

    let port = socket.split_once(':').unwrap().1;
    case.clscope(&["view", "0.trace", "--port", port])
        .assert_status(2)
        .assert_said("another --port");
    case.clscope(&["view", "vendors"]).assert_status(2).assert_said("not a trace");
}

#[test]
fn a_burst_of_kept_connections_is_answered_and_nonsense_is_refused() {
    let case = Case::on_pocl();
    let served = Served::start(&case, &case.record(&[], "true", &[]).trace, &["--no-open"]);
    let (socket, token) = served.parts();
    let streams = [(); 40].map(|()| TcpStream::connect(socket).unwrap());
    for mut stream in streams.iter().rev().chain(&streams) {
        write!(stream, "GET /{token}/extras HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let mut answer = Vec::new();
        BufReader::new(stream).read_until(b']', &mut answer).unwrap();
        assert!(answer.starts_with(b"HTTP/1.1 200") && answer.ends_with(b"\r\n\r\n[]"));
    }
    assert_eq!(served.ask("GET", "two words", "").0, 400);
    let (status, head) = served.ask("HEAD", &format!("/{token}/"), "Host: localhost\r\n");
    assert!(status == 200 && head.ends_with("\r\n\r\n"), "{head}");
}

#[test]
fn the_browsers_command_line_holds_an_address_that_works_once() {
    let case = Case::on_pocl();
    let browser = case.write("browser", "#!/bin/sh\necho \"$1\" > opening && mv opening opened\n");
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    let case = case.with("BROWSER", browser);
    let served = Served::start(&case, &case.record(&[], "true", &[]).trace, &[]);
    let opened = eventually("the browser starts", || fs::read_to_string(case.path("opened")).ok());
    let (socket, token) = served.parts();
    let ticket = opened.trim().strip_prefix(&format!("http://{socket}")).unwrap();
    assert!(!ticket.contains(token));
    let (status, answer) = served.get(ticket);
    assert!(status == 302 && answer.contains(&format!("Location: /{token}/")), "{answer}");
    assert_eq!(served.get(ticket).0, 403);
}
