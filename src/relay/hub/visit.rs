//! Carries one visitor's bytes to a site and back.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncWriteExt, copy, split};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::roster::Admitted;
use crate::link;

const OPEN_WITHIN: Duration = Duration::from_secs(10);
/// Closing while the visitor still sends would reset the connection, and lose the site's last words.
const LINGER: Duration = Duration::from_secs(2);

pub async fn carry(mut visitor: TcpStream, peer: IpAddr, hello: Vec<u8>, admitted: Admitted) -> Result<()> {
    let Admitted { orders, seat: _seat } = admitted;
    let (order, opened) = oneshot::channel();
    orders.try_send(order)?;
    // Only the roster may keep a link alive.
    drop(orders);
    let mut stream = timeout(OPEN_WITHIN, opened).await??;
    stream.write_all(&[link::peer_bytes(peer).to_vec(), hello].concat()).await?;

    let ((mut from_visitor, mut to_visitor), (mut from_site, mut to_site)) = (visitor.split(), split(stream));
    // A visitor's end is not passed on as half a close. After that, yamux could not reset the stream,
    // and the site might wait for ever to write.
    let inward = async {
        if copy(&mut from_visitor, &mut to_site)
            .await
            .is_err_and(|error| error.kind() == ErrorKind::WriteZero)
        {
            // The site has hung up, and what it said is still on its way out.
            std::future::pending().await
        }
    };
    let outward = async {
        if copy(&mut from_site, &mut to_visitor).await.is_ok() && to_visitor.shutdown().await.is_ok() {
            sleep(LINGER).await;
        }
    };
    tokio::select! {
        () = inward => {}
        () = outward => {}
    }
    Ok(())
}
