//! HTTP clients that are too slow or send too much. The daemon must get rid of each.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::schedule::Schedule;
use super::verdict::Verdict;
use crate::client::Server;
use crate::process::{PATIENCE, connect};
use crate::report::Table;

/// Past the limits in docs/mcp.md, for this side to notice.
const GRACE: Duration = Duration::from_secs(15);
const TRICKLE_EVERY: Duration = Duration::from_secs(1);
const MIB: usize = 1 << 20;

#[derive(Default)]
struct Tally {
    clients: usize,
    put_up_with: usize,
    longest: Duration,
}

#[derive(Default)]
pub struct Nuisances(BTreeMap<&'static str, Tally>);

struct Slow {
    kind: &'static str,
    stream: TcpStream,
    limit: Duration,
    drip: &'static [u8],
}

pub fn pester(server: &dyn Server, schedule: &Schedule) -> Result<Nuisances> {
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\n",
        server.address(),
        server.key()
    );
    let mut nuisances = Nuisances::default();
    schedule.repeat(1004, 10..90, |_| {
        nuisances.oversized(server, &head)?;
        nuisances.slow(server, &head)
    })?;
    Ok(nuisances)
}

impl Nuisances {
    fn note(&mut self, kind: &'static str, lasted: Duration, was_refused: bool) {
        let tally = self.0.entry(kind).or_default();
        tally.clients += 1;
        tally.put_up_with += usize::from(!was_refused);
        tally.longest = tally.longest.max(lasted);
    }

    fn oversized(&mut self, server: &dyn Server, head: &str) -> Result<()> {
        let (filler, length) = (vec![b'a'; MIB], 16 * MIB);
        for (kind, rest, status) in [
            ("A header of 16 MiB", "X-Filler: ".to_owned(), b"431"),
            ("A body of 16 MiB", format!("Content-Length: {length}\r\n\r\n"), b"413"),
            ("A chunked body of 16 MiB", format!("Transfer-Encoding: chunked\r\n\r\n{length:x}\r\n"), b"413"),
        ] {
            let (began, mut stream) = (Instant::now(), connect(server.address())?);
            stream.set_write_timeout(Some(PATIENCE))?;
            stream.set_read_timeout(Some(PATIENCE))?;
            stream.write_all(format!("{head}{rest}").as_bytes())?;
            (0..length / MIB).try_for_each(|_| stream.write_all(&filler)).ok();
            let mut line = [0; 12];
            let was_refused = match stream.read_exact(&mut line) {
                Ok(()) => line.ends_with(status),
                Err(error) => error.kind() != ErrorKind::WouldBlock,
            };
            self.note(kind, began.elapsed(), was_refused);
        }
        Ok(())
    }

    /// A crowd comes at once, and each stays until a write shows that the daemon has hung up.
    fn slow(&mut self, server: &dyn Server, head: &str) -> Result<()> {
        let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
        let lists = format!("{head}Content-Length: {}\r\n\r\n{list}", list.len()).repeat(300);
        let (began, mut crowd) = (Instant::now(), Vec::new());
        for (kind, count, opening, limit, drip) in [
            ("Trickled headers", 100, format!("{head}X-Slow: "), 30, "a"),
            ("A trickled body", 100, format!("{head}Content-Length: {}\r\n\r\n", 3 * MIB), 30, " "),
            ("Never reads its replies", 4, lists, 60, "\r\n"),
        ] {
            for _ in 0..count {
                let mut stream = connect(server.address())?;
                stream.write_all(opening.as_bytes())?;
                stream.set_nonblocking(true)?;
                crowd.push(Slow { kind, stream, limit: Duration::from_secs(limit), drip: drip.as_bytes() });
            }
        }
        while !crowd.is_empty() {
            std::thread::sleep(TRICKLE_EVERY);
            crowd.retain_mut(|client| {
                let written = client.stream.write(client.drip);
                let is_cut_off = written.is_err_and(|error| error.kind() != ErrorKind::WouldBlock);
                let stays = !is_cut_off && began.elapsed() < client.limit + GRACE;
                if !stays {
                    self.note(client.kind, began.elapsed(), is_cut_off);
                }
                stays
            });
        }
        Ok(())
    }

    pub fn judge(&self, verdict: &mut Verdict) {
        let mut table =
            Table::quiet(&["HTTP client", "Clients", "Not refused or cut off", "Longest stay, s"]);
        for (kind, Tally { clients, put_up_with, longest }) in &self.0 {
            let longest = format!("{:.1}", longest.as_secs_f64());
            table.row(&[kind, &clients.to_string(), &put_up_with.to_string(), &longest]);
            verdict.require(*put_up_with == 0, format!("{kind}: the daemon put up with {put_up_with}"));
        }
        verdict.require(!self.0.is_empty(), "no bad HTTP client came");
        println!("{table}");
    }
}
