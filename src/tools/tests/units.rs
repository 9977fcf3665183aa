//! Modbus units on TCP: a relay board with a timer at unit 1, and an air sensor. Other units are
//! answered for by the gateway.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Default)]
pub struct Units {
    pub air_unit: u8,
    pub relay_mode: u8,
    /// When the first relay's timer runs out.
    pub on_until: Option<Instant>,
    pub writes: usize,
}

pub fn serve() -> (SocketAddr, Arc<Mutex<Units>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, units) = (listener.local_addr().unwrap(), Arc::new(Mutex::new(Units::default())));
    units.lock().air_unit = 2;
    let shared = units.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let units = shared.clone();
            std::thread::spawn(move || {
                let mut frame = [0; 12];
                while stream.read_exact(&mut frame).is_ok() {
                    let reply = units.lock().answer(frame[6], &frame[7..]);
                    stream
                        .write_all(&[&frame[..5], &[reply.len() as u8 + 1, frame[6]], &reply].concat())
                        .ok();
                }
            });
        }
    });
    (address, units)
}

impl Units {
    fn answer(&mut self, unit: u8, request: &[u8]) -> Vec<u8> {
        self.writes += usize::from(request[0] > 4);
        let is_air = unit == self.air_unit;
        match (unit, request) {
            (1, [1, ..]) => return vec![1, 1, self.on_until.is_some_and(|end| Instant::now() < end).into()],
            (1, [3, 0x40, 0, 0, 1]) => return vec![3, 2, 0, 1],
            (1, [3, 0x10, _, 0, 1]) => return vec![3, 2, 0, self.relay_mode],
            (1, [5, 2, 0, high, low]) => {
                let tenths = u16::from_be_bytes([*high, *low]);
                self.on_until = Some(Instant::now() + Duration::from_millis(100) * tenths.into());
            }
            (1, [5, 0, 0, 0, 0]) => self.on_until = None,
            (_, [4, 0, 1, 0, 2]) if is_air => return vec![4, 4, 0x01, 0x31, 0x02, 0x22],
            (_, [3, 1, 1, 0, 1]) if is_air => return vec![3, 2, 0, unit],
            (_, [6, 1, 1, 0, new]) if is_air => self.air_unit = *new,
            _ => return vec![request[0] | 0x80, if unit == 1 || is_air { 0x02 } else { 0x0B }],
        }
        request.to_vec()
    }
}
