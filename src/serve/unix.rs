//! Unix sockets in the data folder, and the lines that travel on them.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, lchown};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::unistd::Group;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio::net::{UnixListener, UnixSocket};

pub const MOST_CONNECTIONS: usize = 128;
const OWNER_ONLY: u32 = 0o600;
const OWNER_AND_GROUP: u32 = 0o660;

/// Who may connect, beside root.
#[derive(Clone, Copy)]
pub enum OpenTo {
    Owner,
    /// The daemon's own group stands in where this one does not exist.
    Group(&'static str),
}

/// Removes the socket's file when dropped.
pub struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

/// Replaces a file left by a crash, so the caller must hold the folder's lock.
pub fn listen(path: &Path, open_to: OpenTo) -> anyhow::Result<(UnixListener, SocketFile)> {
    let open = || {
        fs::remove_file(path).ok();
        let socket = UnixSocket::new_stream()?;
        // Linux gives the file the mode that the socket has when it is bound.
        File::from(socket.as_fd().try_clone_to_owned()?)
            .set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        by_short_path(path, |short| socket.bind(short))?;
        let file = SocketFile(path.to_owned());
        let mode = match open_to {
            OpenTo::Owner => OWNER_ONLY,
            OpenTo::Group(name) => {
                if let Err(error) = give_to_group(path, name) {
                    tracing::warn!("The group {name} cannot use {}: {error}", path.display());
                }
                OWNER_AND_GROUP
            }
        };
        fs::set_permissions(path, Permissions::from_mode(mode))?;
        io::Result::Ok((socket.listen(1024)?, file))
    };
    open().with_context(|| format!("cannot listen on {}", path.display()))
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, |short| UnixStream::connect(short))
}

fn give_to_group(path: &Path, name: &str) -> io::Result<()> {
    Group::from_name(name)?.map_or(Ok(()), |group| lchown(path, None, Some(group.gid.as_raw())))
}

/// A socket address holds 108 bytes, and a folder's path may be longer.
fn by_short_path<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidInput)?;
    let folder = File::options().read(true).custom_flags(libc::O_PATH | libc::O_DIRECTORY).open(folder)?;
    act(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
}

pub enum Line {
    Whole(Vec<u8>),
    TooLong,
    End,
}

/// `longest` does not count the newline.
pub async fn read_line(reader: &mut (impl AsyncBufRead + Unpin), longest: usize) -> io::Result<Line> {
    let mut line = Vec::new();
    reader.take(longest as u64 + 1).read_until(b'\n', &mut line).await?;
    Ok(match line.last() {
        None => Line::End,
        Some(last) if *last != b'\n' && line.len() > longest => Line::TooLong,
        Some(_) => Line::Whole(line),
    })
}
