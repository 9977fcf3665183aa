//! The manual as the daemon serves it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::Value;

use crate::harness::{Process, SITE, Site};

const VERSION: &str = env!("CARGO_PKG_VERSION");

struct Served {
    address: String,
    _daemon: Process,
    _site: Site,
}

impl Served {
    fn start() -> Self {
        let site = Site::with(SITE);
        let mut command = site.command(&["run", "--listen", "127.0.0.1:0"]);
        let mut daemon = Process(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(daemon.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let address =
            log.find_map(|line| Some(line.split_once("Listening on http://")?.1.to_owned())).unwrap();
        Self { address, _daemon: daemon, _site: site }
    }

    /// Its head and its body, if it is there.
    fn get(&self, path: &str) -> Option<(String, String)> {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), Vec::new());
        write!(stream, "GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", self.address).unwrap();
        stream.read_to_end(&mut answer).unwrap();
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        head.contains(" 200 ").then(|| (head.to_owned(), body.to_owned()))
    }

    fn body(&self, path: &str) -> String {
        self.get(path).unwrap_or_else(|| panic!("{path} is not served")).1
    }
}

fn between<'a>(text: &'a str, start: &'a str, end: char) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| rest.split(end).next())
}

#[test]
fn the_version_heads_the_changelog_and_each_guide_is_reviewed_for_it() {
    let served = Served::start();
    let health: Value = serde_json::from_str(&served.body("/api/health")).unwrap();
    assert_eq!((&health["ok"], &health["version"]), (&true.into(), &VERSION.into()));
    let changelog = served.body("/docs/changelog.md");
    let newest = between(&changelog, "\n## ", '\n').next().unwrap();
    assert_eq!(
        newest.split(' ').next(),
        Some(VERSION),
        "give CHANGELOG.md an entry for {VERSION}, at its top"
    );

    let minor = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
    for guide in ["/docs", "/docs/usage", "/docs/agents"] {
        let page = served.body(guide);
        let reviewed = between(&page, "· reviewed for ", '\n').last();
        assert_eq!(reviewed, Some(minor), "check {guide} against {minor}, and then set its `reviewed`");
    }
    let (head, agents) = served.get("/docs/agents.md").unwrap();
    assert!(head.contains("text/markdown") && agents == include_str!("../../docs/agents.md"));
    assert!(served.body("/llms-full.txt").ends_with(&changelog));
}

#[test]
fn every_page_is_served_and_every_link_and_anchor_in_it_works() {
    let served = Served::start();
    let (mut pages, mut broken) = (BTreeMap::new(), Vec::new());
    let mut links = vec![(String::new(), "/docs".to_owned())];
    while let Some((from, link)) = links.pop() {
        let (path, anchor) = link.split_once('#').unwrap_or((&link, ""));
        let path = if path.is_empty() { &from } else { path };
        let page = pages.entry(path.to_owned()).or_insert_with(|| {
            let (head, body) = served.get(path)?;
            let found = between(&body, "<a href=\"", '"').chain(between(&body, "<img src=\"", '"'));
            let ours = found.filter(|link| head.contains("text/html") && !link.contains(':') && *link != "/");
            links.extend(ours.map(|link| (path.to_owned(), link.to_owned())));
            Some(body)
        });
        if !page.as_ref().is_some_and(|page| anchor.is_empty() || page.contains(&format!(" id=\"{anchor}\"")))
        {
            broken.push(format!("{from} -> {link}"));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");

    for (page, language) in [("/docs/install", "en"), ("/docs/quick-start.ko", "ko")] {
        assert!(served.body(page).contains(&format!("<html lang=\"{language}\">")), "{page}");
    }

    let (index, everything) = (served.body("/llms.txt"), served.body("/llms-full.txt"));
    assert!(index.starts_with("# Headgate\n\n> The on-site controller"));
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".md") else { continue };
        let address = format!("http://{}/docs/{file}", served.address);
        assert!(pages.contains_key(&format!("/docs/{name}")), "nothing leads to {name}");
        assert!(index.contains(&format!("]({address})")) && everything.contains(&address), "{file}");
    }
    assert!(served.get("/docs/../Cargo.toml").is_none());
}
