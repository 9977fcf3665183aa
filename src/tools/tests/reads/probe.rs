//! A Modbus TCP server with an XY-MD02's registers. It is too busy for anything else.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

const READ_INPUT_REGISTERS: u8 = 4;
const BUSY: u8 = 6;

pub struct Probe {
    /// The site file's lines for the bus `cabinet` and the input "Probe".
    pub site: String,
    is_busy: Arc<AtomicBool>,
}

impl Probe {
    /// Both values are in tenths.
    pub async fn start(temperature: u16, humidity: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = format!(
            r#"
[bus.cabinet]
kind = "modbus-tcp"
address = "{}"

[board.probe]
profile = "xy-md02"
bus = "cabinet"
unit = 2

[[input]]
name = "Probe"
place = "Bench A"
board = "probe"
every = "1s"
"#,
            listener.local_addr().unwrap()
        );
        let is_busy = Arc::new(AtomicBool::new(false));
        let probe = Self { site, is_busy: is_busy.clone() };
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let mut request = [0; 12];
                while stream.read_exact(&mut request).await.is_ok() {
                    let (unit, function) = (request[6], request[7]);
                    let body = if function == READ_INPUT_REGISTERS && !is_busy.load(Ordering::Relaxed) {
                        [&[unit, function, 4][..], &temperature.to_be_bytes(), &humidity.to_be_bytes()]
                            .concat()
                    } else {
                        vec![unit, function | 0x80, BUSY]
                    };
                    stream.write_all(&[&request[..4], &[0, body.len() as u8], &body].concat()).await.ok();
                }
            }
        });
        probe
    }

    pub fn become_busy(&self) {
        self.is_busy.store(true, Ordering::Relaxed);
    }
}
