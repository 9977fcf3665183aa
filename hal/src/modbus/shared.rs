//! Lends a stream to tokio-modbus, which never gives one back, and keeps a hand on it.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

#[derive(Debug)]
pub(super) struct Shared<T>(Arc<(Mutex<T>, Mutex<Transcript>)>);

/// The bytes of one exchange.
#[derive(Debug, Default)]
struct Transcript {
    sent: Vec<u8>,
    received: Vec<u8>,
}

impl<T> Shared<T> {
    pub fn new(stream: T) -> Self {
        Self(Arc::new((Mutex::new(stream), Mutex::default())))
    }

    pub fn lend(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    pub fn get(&self) -> MutexGuard<'_, T> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start_transcript(&self) {
        *self.transcript() = Transcript::default();
    }

    /// Whether what was sent since then came back, byte for byte.
    pub fn was_echoed(&self) -> bool {
        let Transcript { sent, received } = &*self.transcript();
        !sent.is_empty() && sent == received
    }

    fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.0.1.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Shared<T> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buf.filled().len();
        let read = Pin::new(&mut *self.get()).poll_read(cx, buf);
        self.transcript().received.extend(&buf.filled()[before..]);
        read
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Shared<T> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.get()).poll_write(cx, buf).map_ok(|count| {
            self.transcript().sent.extend(&buf[..count]);
            count
        })
    }

    /// Flushing a serial port would block the thread until the last bit had left.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
