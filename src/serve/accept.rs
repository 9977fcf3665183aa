//! The accept loop of every door.

use axum::serve::Listener;
use tokio::io::AsyncWriteExt;
use tokio::task::JoinSet;

/// Runs `converse` for each connection; past `most` at once, sends `busy` and hangs up. Never ends,
/// since a [`Listener`] waits out its errors. Dropping it ends the conversations.
pub async fn accept<L: Listener, Conversation: Future<Output: Send> + Send + 'static>(
    mut listener: L,
    most: usize,
    busy: &str,
    converse: impl Fn(L::Io) -> Conversation,
) {
    let mut open = JoinSet::new();
    loop {
        let (mut stream, _) = listener.accept().await;
        while open.try_join_next().is_some() {}
        if open.len() < most {
            open.spawn(converse(stream));
        } else {
            // A new socket's buffer is empty, so this does not wait for the peer.
            stream.write_all(busy.as_bytes()).await.ok();
        }
    }
}
