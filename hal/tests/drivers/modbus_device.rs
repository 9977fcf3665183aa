//! Modbus units in software, framed by hand so that they can misbehave.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use headgate_hal::{Address, Link, Parity};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_serial::{SerialPort, SerialStream};

use crate::rig::{Port, serve};

#[derive(Clone)]
pub enum Quirk {
    Silent,
    Late(Duration),
    /// Sends these bytes as the reply's function and data.
    Says(Vec<u8>),
}

/// Every unit has 16 coils.
#[derive(Default)]
pub struct Units {
    pub coils_on: BTreeSet<(u8, u16)>,
    /// An XY-MD02's two.
    pub registers: HashMap<u8, [u16; 2]>,
    /// By the function that reads it, and its address. The same on every unit.
    pub memory: HashMap<(u8, u16), u16>,
    /// If set, one unit alone answers, and its address is in this holding register.
    pub address_register: Option<u16>,
    /// What a unit does instead of answering, always.
    pub habits: HashMap<u8, Quirk>,
    /// What happens to the next requests, before any habit.
    pub script: VecDeque<Quirk>,
    pub ignores_writes: bool,
    /// Replies bear this address, whoever was asked.
    pub answers_as: Option<u8>,
    /// A bit of each RTU reply flips on the line.
    pub is_noisy: bool,
    /// The unit, function and data of each request.
    pub requests: Vec<[u8; 6]>,
    /// Whole RTU frames in both directions.
    pub frames: Vec<Vec<u8>>,
    pub connections: usize,
    /// When each request came.
    pub times: Vec<Instant>,
}

impl Units {
    /// The coil and value of each write to this unit.
    pub fn writes(&self, unit: u8) -> Vec<(u8, bool)> {
        let writes = self.requests.iter().filter(|request| request[..2] == [unit, 5]);
        writes.map(|request| (request[3], request[4] == 0xFF)).collect()
    }

    fn obey(&mut self, request: [u8; 6]) -> Vec<u8> {
        let [unit, function, ..] = request;
        let [first, value] = [2, 4].map(|at| u16::from_be_bytes([request[at], request[at + 1]]));
        let data: Vec<u8> = match function {
            1 if first + value <= 16 => {
                let on = (0..value).filter(|n| self.coils_on.contains(&(unit, first + n)));
                on.map(|n| 1 << n).sum::<u16>().to_le_bytes()[..value.div_ceil(8).into()].to_vec()
            }
            4 if (first, value) == (1, 2) => self.registers[&unit].map(u16::to_be_bytes).concat(),
            2..=4 if self.memory.contains_key(&(function, first)) => {
                let words = (first..first + value).map(|at| *self.memory.get(&(function, at)).unwrap_or(&0));
                match function {
                    2 => vec![words.zip(0..).map(|(bit, at)| (bit as u8) << at).sum()],
                    _ => words.flat_map(u16::to_be_bytes).collect(),
                }
            }
            6 => {
                self.memory.extend((!self.ignores_writes).then_some(((3, first), value)));
                return request[1..].to_vec();
            }
            16 => return request[1..].to_vec(),
            5 if (0x200..0x210).contains(&first) => {
                self.coils_on.insert((unit, first - 0x200));
                return request[1..].to_vec();
            }
            5 if first < 16 => {
                if !self.ignores_writes {
                    self.coils_on.remove(&(unit, first));
                    self.coils_on.extend((value == 0xFF00).then_some((unit, first)));
                }
                return request[1..].to_vec();
            }
            _ => return vec![function | 0x80, 2],
        };
        [vec![function, data.len() as u8], data].concat()
    }
}

type SharedUnits = Arc<Mutex<Units>>;

/// The unit, function and data of the reply.
async fn answer(units: &SharedUnits, request: [u8; 6]) -> Option<Vec<u8>> {
    let (reply, delay) = {
        let mut units = units.lock().unwrap();
        units.requests.push(request);
        units.times.push(Instant::now());
        if units.address_register.is_some_and(|at| units.memory[&(3, at)] != u16::from(request[0])) {
            return None;
        }
        match units.script.pop_front().or_else(|| units.habits.get(&request[0]).cloned()) {
            Some(Quirk::Silent) => return None,
            Some(Quirk::Says(reply)) => (reply, None),
            Some(Quirk::Late(delay)) => (units.obey(request), Some(delay)),
            None => (units.obey(request), None),
        }
    };
    if let Some(delay) = delay {
        tokio::time::sleep(delay).await;
    }
    Some([vec![units.lock().unwrap().answers_as.unwrap_or(request[0])], reply].concat())
}

async fn serve_tcp(mut stream: TcpStream, units: SharedUnits) -> io::Result<()> {
    units.lock().unwrap().connections += 1;
    loop {
        let mut frame = [0; 12];
        stream.read_exact(&mut frame).await?;
        if let Some(reply) = answer(&units, frame[6..].try_into().unwrap()).await {
            stream.write_all(&[&frame[..5], &[reply.len() as u8], &reply].concat()).await?;
        }
    }
}

/// Holding `_far_end` keeps the line up while the driver has it closed.
async fn serve_rtu(mut stream: impl AsyncRead + AsyncWrite + Unpin, _far_end: impl Send, units: SharedUnits) {
    units.lock().unwrap().connections += 1;
    let mut head = [0; 8];
    while stream.read_exact(&mut head).await.is_ok() {
        let mut rest = vec![0; if head[1] == 16 { usize::from(head[6]) + 1 } else { 0 }];
        stream.read_exact(&mut rest).await.unwrap();
        let frame = [&head[..], &rest].concat();
        assert_eq!(with_crc(&frame[..frame.len() - 2]), frame);
        units.lock().unwrap().frames.push(frame);
        if let Some(reply) = answer(&units, head[..6].try_into().unwrap()).await {
            let mut frame = with_crc(&reply);
            frame[reply.len() - 1] ^= u8::from(units.lock().unwrap().is_noisy);
            units.lock().unwrap().frames.push(frame.clone());
            let _ = stream.write_all(&frame).await;
        }
    }
}

fn with_crc(bytes: &[u8]) -> Vec<u8> {
    let shift = |crc: u16, _| if crc & 1 == 1 { (crc >> 1) ^ 0xA001 } else { crc >> 1 };
    let crc = bytes.iter().fold(0xFFFF, |crc, &byte| (0..8).fold(crc ^ u16::from(byte), shift));
    [bytes, &crc.to_le_bytes()].concat()
}

enum Socket {
    Tcp(Port),
    /// Holds a link to the pty, as udev would.
    Serial(TempDir),
    Converter(Port),
}

pub struct Bus {
    units: SharedUnits,
    socket: Socket,
    server: JoinSet<()>,
}

impl Bus {
    pub fn tcp() -> Self {
        Self::new(Socket::Tcp(Port::new()))
    }

    pub fn rtu_over_tcp() -> Self {
        Self::new(Socket::Converter(Port::new()))
    }

    pub fn rtu() -> Self {
        Self::new(Socket::Serial(tempfile::tempdir().unwrap()))
    }

    fn new(socket: Socket) -> Self {
        let mut bus = Self { units: SharedUnits::default(), socket, server: JoinSet::new() };
        bus.plug_in();
        bus
    }

    pub fn plug_in(&mut self) {
        let units = self.units.clone();
        match &self.socket {
            Socket::Tcp(port) => self.server = serve(port, move |stream| serve_tcp(stream, units.clone())),
            Socket::Converter(port) => {
                self.server = serve(port, move |stream| serve_rtu(stream, (), units.clone()))
            }
            Socket::Serial(folder) => {
                let (near_end, far_end) = SerialStream::pair().unwrap();
                std::os::unix::fs::symlink(far_end.name().unwrap(), folder.path().join("tty")).unwrap();
                self.server.spawn(serve_rtu(near_end, far_end, units));
            }
        }
    }

    pub async fn unplug(&mut self) {
        if let Socket::Serial(folder) = &self.socket {
            std::fs::remove_file(folder.path().join("tty")).unwrap();
        }
        self.server.shutdown().await;
    }

    pub fn units(&self) -> MutexGuard<'_, Units> {
        self.units.lock().unwrap()
    }

    pub fn unit(&self, unit: u8) -> Address {
        Address::Modbus { link: self.link(), unit }
    }

    pub fn assert_seen(&self, frames: &[&str]) {
        for frame in frames {
            let bytes = frame.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
            assert!(self.units().frames.contains(&bytes), "{frame}");
        }
    }

    pub fn link(&self) -> Link {
        match &self.socket {
            Socket::Converter(port) => Link::ModbusRtuOverTcp {
                address: format!("127.0.0.1:{}", port.number()),
                frame_gap: Duration::ZERO,
            },
            Socket::Tcp(port) => Link::ModbusTcp { address: format!("127.0.0.1:{}", port.number()) },
            Socket::Serial(folder) => Link::ModbusRtu {
                port: folder.path().join("tty"),
                baud: 9600,
                parity: Parity::None,
                stop_bits: 1,
                frame_gap: Duration::ZERO,
            },
        }
    }
}
