//! The accept loop of every door.

use axum::serve::Listener;
use headgate_net::{Seat, Seats};
use tokio::io::AsyncWriteExt;
use tokio::task::JoinSet;

/// Runs `converse` for each connection; past `most` at once, sends `busy` and hangs up. Never ends,
/// since a [`Listener`] waits out its errors. Dropping it ends the conversations.
pub async fn accept<L: Listener, Conversation: Future<Output: Send> + Send + 'static>(
    listener: L,
    most: usize,
    busy: &str,
    converse: impl Fn(L::Io) -> Conversation,
) {
    let seats = Seats::new(most, most);
    accept_seated(listener, |_| seats.take(None), busy, converse).await;
}

/// The same, where it matters who is calling.
pub async fn accept_seated<L: Listener, Conversation: Future<Output: Send> + Send + 'static>(
    mut listener: L,
    seat: impl Fn(L::Addr) -> Option<Seat>,
    busy: &str,
    converse: impl Fn(L::Io) -> Conversation,
) {
    let mut open = JoinSet::new();
    loop {
        let (mut stream, peer) = listener.accept().await;
        while open.try_join_next().is_some() {}
        if let Some(seat) = seat(peer) {
            open.spawn(seat.during(converse(stream)));
        } else {
            // A new socket's buffer is empty, so this does not wait for the peer.
            stream.write_all(busy.as_bytes()).await.ok();
        }
    }
}
