//! The console as a signed-in browser asks for it: some pages by name, and one of each kind that they lead to.

use std::collections::{HashSet, VecDeque};
use std::io::{Read, Write};
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Bench, script};
use crate::client::Server;
use crate::process::connect;

const SCRIPT: &str = include_str!("pages.calls");
const PASSWORD: &str = "a-password-for-the-benchmark";
/// These change the language, never end, or are as long as their period. The script has a day of the last.
const NOT_FOLLOWED: [&str; 4] = ["/language", "/events", "/history/samples.csv", "/history/runs.csv"];

pub fn visit(bench: &mut Bench) -> Result<()> {
    bench.person.call("set_password", json!({ "user": "admin", "password": PASSWORD }))?;
    let browser = Browser::sign_in(bench.headgate.address(), bench.headgate.key())?;
    let named = script::lines(SCRIPT).map(|line| (line.call.to_owned(), bench.values.fill(line.call)));
    let mut waiting: VecDeque<_> = named.collect();
    let mut seen: HashSet<_> = waiting.iter().map(|(_, path)| kind_of(path)).collect();
    while let Some((name, path)) = waiting.pop_front() {
        if !bench.timings.is_wanted(&name)
            || bench.timings.repeat("Pages", &name, || browser.get(&path, "gzip")).is_none()
        {
            continue;
        }
        let body = browser.get(&path, "identity")?;
        if path.starts_with("/history/points") {
            let chart = serde_json::from_slice::<Value>(&body)?["chart"].take();
            let points = chart["series"][0]["points"].as_array().map_or(0, Vec::len);
            ensure!(points > 1 && chart["runs"][0]["count"] != 0, "{name} has {points} points, or no runs");
        }
        // The manual's links are not relative to the console's root.
        for link in links(&String::from_utf8_lossy(&body)).filter(|_| !path.starts_with("/docs")) {
            if !NOT_FOLLOWED.iter().any(|own| link.starts_with(own)) && seen.insert(kind_of(&link)) {
                waiting.push_back((kind_of(&link), link));
            }
        }
    }
    Ok(())
}

/// Only those that stay on this server.
fn links(page: &str) -> impl Iterator<Item = String> {
    let targets = [" href=\"", " src=\""].into_iter().flat_map(|start| page.split(start).skip(1));
    let targets =
        targets.filter_map(|rest| rest.split(['"', '#']).next()).filter(|target| !target.contains(':'));
    targets.map(|target| format!("/{}", target.trim_start_matches(['.', '/']).replace("&amp;", "&")))
}

/// The path without its ids and its query's values.
fn kind_of(target: &str) -> String {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let is_id = |part: &str| part.len() >= 32 && part.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let parts: Vec<_> = path.split('/').map(|part| if is_id(part) { "ID" } else { part }).collect();
    let mut keys: Vec<_> = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0)).collect();
    keys.dedup();
    format!("{}?{}", parts.join("/"), keys.join("&")).trim_end_matches('?').to_owned()
}

struct Browser {
    address: SocketAddr,
    cookies: String,
    key: String,
}

impl Browser {
    fn sign_in(address: SocketAddr, key: &str) -> Result<Self> {
        let form = format!("user=admin&password={PASSWORD}");
        let stranger = Self { address, cookies: String::new(), key: key.to_owned() };
        let (head, _) = stranger.ask("POST /sign-in", &format!("Content-Length: {}", form.len()), &form)?;
        let cookies = head.lines().filter_map(|line| line.strip_prefix("set-cookie: ")?.split(';').next());
        Ok(Self { cookies: cookies.collect::<Vec<_>>().join("; "), ..stranger })
    }

    /// HTTP/1.0, so that the body is all that follows the head.
    fn ask(&self, line: &str, header: &str, body: &str) -> Result<(String, Vec<u8>)> {
        let (Self { address, cookies, .. }, mut stream) = (self, connect(self.address)?);
        let request =
            format!("{line} HTTP/1.0\r\nHost: {address}\r\nCookie: {cookies}\r\n{header}\r\n\r\n{body}");
        stream.write_all(request.as_bytes())?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        let end =
            answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").context("the answer has no head")?;
        let body = answer.split_off(end + 4);
        Ok((String::from_utf8(answer)?, body))
    }

    fn get(&self, path: &str, encoding: &str) -> Result<Vec<u8>> {
        let mut headers = format!("Accept-Encoding: {encoding}");
        if ["/metrics", "/mcp", "/api"].iter().any(|start| path.starts_with(start)) {
            headers += &format!("\r\nAuthorization: Bearer {}", self.key);
        }
        let (head, body) = self.ask(&format!("GET {path}"), &headers, "")?;
        ensure!(head.split(' ').nth(1) == Some("200") && !body.is_empty(), "{path}: {head:.40}");
        Ok(body)
    }
}
