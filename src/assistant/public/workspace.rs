//! The daemon's end of one sandbox. What comes back is a stranger's, and capped in size and time.

use std::io;
use std::path::Path;
use std::time::Duration;

use headgate_tools::connections::sandbox::{NoSandbox, connect};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::sandbox::wire::{Answer, Bytes, Done, LARGEST_FILE, LONGEST_LINE, Order, Ran};

/// Beyond a command's own time.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const LOST: &str = "The sandbox has ended, and its files are gone. It may have run out of memory.";

/// `None` once an exchange has broken off, since the next answer could be that one's.
pub struct Workspace(Option<BufReader<UnixStream>>);

impl Workspace {
    pub async fn open(socket: &Path) -> Result<Self, NoSandbox> {
        connect(socket).await.map(|stream| Self(Some(stream)))
    }

    pub async fn run(&mut self, command: String, seconds: u64) -> Result<Ran, String> {
        match self.order(&Order::Run { command, seconds }, Duration::from_secs(seconds)).await? {
            Done::Ran(ran) => Ok(ran),
            _ => Err(LOST.into()),
        }
    }

    /// With the whole file's size.
    pub async fn read(&mut self, path: String, offset: u64, most: usize) -> Result<(Vec<u8>, u64), String> {
        match self.order(&Order::Read { path, offset, most }, Duration::ZERO).await? {
            Done::Read { bytes, size } if bytes.0.len() <= most => Ok((bytes.0, size)),
            _ => Err(LOST.into()),
        }
    }

    pub async fn write(&mut self, path: String, bytes: Vec<u8>, executable: bool) -> Result<(), String> {
        if bytes.len() > LARGEST_FILE {
            return Err(format!("A file has {} MiB at most.", LARGEST_FILE >> 20));
        }
        self.order(&Order::Write { path, bytes: Bytes(bytes), executable }, Duration::ZERO).await.map(drop)
    }

    async fn order(&mut self, order: &Order, takes: Duration) -> Answer {
        let mut stream = self.0.take().ok_or(LOST)?;
        let exchange = async {
            let mut line = serde_json::to_vec(order)?;
            line.push(b'\n');
            stream.write_all(&line).await?;
            line.clear();
            (&mut stream).take(LONGEST_LINE).read_until(b'\n', &mut line).await?;
            io::Result::Ok(serde_json::from_slice::<Answer>(&line)?)
        };
        let Ok(Ok(answer)) = tokio::time::timeout(takes + ANSWER_WITHIN, exchange).await else {
            return Err(LOST.into());
        };
        self.0 = Some(stream);
        answer
    }
}
