//! Unix sockets in the data folder, and the lines that travel on them.
//!
//! A read-only or full disk takes no socket file, and a person must still be able to stop. The socket
//! then has an abstract name, which no file mode guards, so each end checks who is at the other.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::Group;
use socket2::{Domain, SockAddr, Socket, Type};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio::net::{UnixListener, UnixSocket};

pub const MOST_CONNECTIONS: usize = 128;
const BACKLOG: u16 = 1024;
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
        io::Result::Ok((socket.listen(BACKLOG.into())?, file))
    };
    let without_a_file = |error| {
        tracing::warn!("{} cannot be made, so that socket has no file: {error}", path.display());
        let (socket, address) = abstract_socket(path)?;
        socket.bind(&address)?;
        socket.listen(BACKLOG.into())?;
        io::Result::Ok((UnixListener::from_std(socket.into())?, SocketFile(path.to_owned())))
    };
    open().or_else(without_a_file).with_context(|| format!("cannot listen on {}", path.display()))
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, |short| UnixStream::connect(short)).or_else(|error| {
        if is_unattended(&error) { connect_abstract(path).or(Err(error)) } else { Err(error) }
    })
}

/// Whether the peer is root or the daemon's own user.
pub fn is_administrator(stream: &tokio::net::UnixStream) -> io::Result<bool> {
    Ok([0, rustix::process::geteuid().as_raw()].contains(&stream.peer_cred()?.uid()))
}

fn is_unattended(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
}

/// Anyone can take an abstract name, so a stranger there is neither waited for nor told anything.
fn connect_abstract(path: &Path) -> io::Result<UnixStream> {
    let (socket, address) = abstract_socket(path)?;
    socket.connect(&address)?;
    let peer = getsockopt(&socket, sockopt::PeerCredentials)?.uid();
    if ![0, rustix::process::geteuid().as_raw(), split(path)?.0.metadata()?.uid()].contains(&peer) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    socket.set_nonblocking(false)?;
    Ok(socket.into())
}

/// The name is the same by whichever path the folder is reached.
fn abstract_socket(path: &Path) -> io::Result<(Socket, SockAddr)> {
    let (folder, name) = split(path)?;
    let folder = folder.metadata()?;
    let mut address = OsString::from(format!("\0headgate/{}/{}/", folder.dev(), folder.ino()));
    address.push(name);
    Ok((Socket::new(Domain::UNIX, Type::STREAM.nonblocking(), None)?, SockAddr::unix(address)?))
}

fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    Ok(path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidInput)?)
}

fn give_to_group(path: &Path, name: &str) -> io::Result<()> {
    Group::from_name(name)?.map_or(Ok(()), |group| lchown(path, None, Some(group.gid.as_raw())))
}

/// A socket address holds 108 bytes, and a folder's path may be longer.
fn by_short_path<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (folder, name) = split(path)?;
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
