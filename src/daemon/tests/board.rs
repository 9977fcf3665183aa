//! A relay board on Modbus TCP. The tests of the binary share this file.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// `history` has each state that the coils have been in, a bit for each.
pub async fn play_board(listener: tokio::net::TcpListener, history: Arc<Mutex<Vec<u8>>>) {
    const READ_COILS: u8 = 1;
    loop {
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut frame = [0; 12];
        while stream.read_exact(&mut frame).await.is_ok() {
            let [id_high, id_low, _, _, _, _, unit, function, _, coil, value, _] = frame;
            let coils = *history.lock().last().unwrap();
            let reply: &[u8] = if function == READ_COILS {
                &[id_high, id_low, 0, 0, 0, 4, unit, function, 1, coils >> coil]
            } else {
                let switched = if value == 0 { coils & !(1 << coil) } else { coils | 1 << coil };
                history.lock().extend((switched != coils).then_some(switched));
                &frame
            };
            stream.write_all(reply).await.ok();
        }
    }
}
