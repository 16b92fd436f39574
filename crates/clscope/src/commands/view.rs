//! Serves the page to this machine's user alone.
//!
//! The server listens on the loopback address, which other users of the machine can reach, so every
//! path starts with a secret. It also checks `Host`, so that a web site whose name has been pointed
//! at this address gets nothing.

mod http;

use crate::{output, reading};
use anyhow::anyhow;
use clscope_report::viewer::{self, Site};
use http::{Answer, Request};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, thread};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope view app.trace\n  \
                  ssh -L 7878:localhost:7878 HOST clscope view app.trace --port 7878")]
pub struct Args {
    /// The folder that `clscope run` wrote
    trace: PathBuf,
    /// Listen on this port of 127.0.0.1, instead of any free one
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
}

struct Host {
    site: Site,
    token: String,
    /// Leads to the token, once. A browser is started with this, since anyone can read a command line.
    ticket: String,
    ticket_is_valid: AtomicBool,
}

fn secret() -> anyhow::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a token: {error}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let site = reading::viewer(reading::open(&args.trace, reading::FOR_VIEWER)?);
    let port = args.port.unwrap_or(0);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .map_err(|error| anyhow!("cannot listen on port {port}: {error}; choose another --port"))?;
    let address = listener.local_addr()?;
    let browser = browser().filter(|_| !args.no_open);
    let ticket_is_valid = browser.is_some().into();
    let host = Arc::new(Host { site, token: secret()?, ticket: secret()?, ticket_is_valid });
    let shared = host.clone();
    let server =
        thread::spawn(move || http::serve(&listener, move |request| shared.serve(request)));
    output::print(format_args!("http://{address}/{}/\n", host.token))?;
    output::tell(format_args!("serving {} at that address; Ctrl-C stops it", args.trace.display()));
    if let Some(mut browser) = browser {
        browser.arg(format!("http://{address}/{}", host.ticket));
        browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        thread::spawn(move || {
            if !browser.status().is_ok_and(|status| status.success()) {
                output::tell("no browser opened; open the address yourself");
            }
        });
    }
    host.site.prepare().map_err(anyhow::Error::msg)?;
    drop(server.join());
    Err(anyhow!("the server can accept no more connections"))
}

/// Without a display, `xdg-open` would start a text browser in this terminal.
fn browser() -> Option<Command> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty());
    let desktop = || set("DISPLAY").or(set("WAYLAND_DISPLAY")).map(|_| "xdg-open".into());
    set("BROWSER").or_else(desktop).map(Command::new)
}

/// Any port will do: a tunnel may have another at its near end.
fn is_loopback(host: &str) -> bool {
    let is_port = |(_, port): &(&str, &str)| port.parse::<u16>().is_ok();
    let name = host.rsplit_once(':').filter(is_port).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Takes as long whichever byte differs.
fn is_secret(given: &str, secret: &str) -> bool {
    let differences = given.bytes().zip(secret.bytes()).fold(0, |all, (a, b)| all | a ^ b);
    given.len() == secret.len() && differences == 0
}

impl Host {
    fn serve(&self, request: &Request) -> Answer {
        self.answer(request)
            .with("Cache-Control", "no-store")
            .with("Referrer-Policy", "no-referrer")
            .with("X-Content-Type-Options", "nosniff")
            .with("X-Frame-Options", "DENY")
    }

    fn answer(&self, request: &Request) -> Answer {
        let text = Answer::text;
        if !matches!(request.headers("Host").collect::<Vec<_>>()[..], [host] if is_loopback(host)) {
            return text(403, "Open this page as 127.0.0.1 or localhost.");
        }
        if !matches!(request.method(), "GET" | "HEAD") {
            return text(405, "The page is read-only.").with("Allow", "GET, HEAD");
        }
        let path = request.path().trim_start_matches('/');
        let (key, name) =
            path.split_once('/').map_or((path, None), |(key, name)| (key, Some(name)));
        let redeemed = is_secret(key, &self.ticket) && self.ticket_is_valid.swap(false, Relaxed);
        if !redeemed && !is_secret(key, &self.token) {
            return text(403, "Open the whole address that `clscope view` printed.");
        }
        let (kind, body) = match name.filter(|_| !redeemed) {
            None => {
                return text(302, "").with("Location", &format!("/{}/", self.token));
            }
            Some("") => ("text/html; charset=utf-8", viewer::document("").into_bytes()),
            Some(name) => match self.site.piece(name) {
                Ok(Some(json)) => ("application/json", json),
                Ok(None) => return text(404, "This trace has no such resource."),
                Err(cause) => return text(500, &cause),
            },
        };
        match request.headers("Accept-Encoding").any(|accepted| accepted.contains("gzip")) {
            true => Answer::new(200, kind, viewer::gzip(&body, 1)).with("Content-Encoding", "gzip"),
            false => Answer::new(200, kind, body),
        }
    }
}
