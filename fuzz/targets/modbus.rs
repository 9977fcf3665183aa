//! Replies from a Modbus bus, and the numbers in them, against a second reading of the specification.

use std::io::Cursor;
use std::time::Duration;

use crc::{CRC_16_MODBUS, Crc};
use headgate_hal::RegisterTable;
use tokio::io::{AsyncReadExt, join, sink};
use tokio_modbus::Request;
use tokio_modbus::client::{rtu, tcp};

use super::{Target, finish};
use crate::register::{Encoding, Order, Register};
use crate::request::{self, Reply, exchange};
use crate::shared::Shared;

const UNIT: u8 = 7;
const ADDRESS: u8 = 3;
const IS_TCP: u8 = 1;
/// The rest is put into a frame, since chance would seldom get past the checksum.
const IS_BARE: u8 = 2;
/// The rest is a place and the bits to flip there in a right reply, and then that reply's data.
const IS_NEARLY_RIGHT: u8 = 4;

/// Flags, the kind of request, its count, where the reply pauses, and then the reply.
pub const FRAMES: Target = Target {
    name: "modbus_frames",
    check: frames,
    seeds: || {
        let replies: [&[u8]; 8] = [
            &[1, 1, 0b10],
            &[2, 1, 0b01],
            &[3, 4, 0x43, 0x66, 0x33, 0x34],
            &[4, 4, 0, 1, 0, 2],
            &[5, 0, ADDRESS, 0xFF, 0],
            &[6, 0, ADDRESS, 0, 2],
            &[16, 0, ADDRESS, 0, 2],
            &[5, 0, ADDRESS, 0, 2],
        ];
        let forms = |(kind, reply): (u8, &[u8])| {
            [0, IS_TCP, IS_BARE, IS_BARE | IS_TCP].map(|flags| {
                let reply =
                    if flags & IS_BARE == 0 { frame(flags & IS_TCP != 0, reply) } else { reply.into() };
                [&[flags, kind, 2, 3], &reply[..]].concat()
            })
        };
        let unspoilt = (0..8).map(|kind| vec![IS_NEARLY_RIGHT, kind, 9, 3, 4, 0, 0x12, 0x34]);
        (0..).zip(replies).flat_map(forms).chain(unspoilt).collect()
    },
    change: None,
};

/// The type, the order, a bit, the register's place in the block, and then the block.
pub const REGISTERS: Target = Target {
    name: "modbus_registers",
    check: registers,
    seeds: || {
        (0..8).map(|kind| vec![kind, kind, 255, 1, 0, 0, 0x43, 0x66, 0x33, 0x34, 0xFF, 0xFE, 0, 1]).collect()
    },
    change: None,
};

fn frame(is_tcp: bool, body: &[u8]) -> Vec<u8> {
    static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_MODBUS);
    let addressed = [&[UNIT], body].concat();
    if is_tcp {
        [&[0; 4][..], &(addressed.len() as u16).to_be_bytes(), &addressed].concat()
    } else {
        [&addressed[..], &CRC.checksum(&addressed).to_le_bytes()].concat()
    }
}

fn words(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect()
}

fn frames(input: &[u8]) -> bool {
    let [flags, kind, count, pause, ref rest @ ..] = *input else { return false };
    let (is_tcp, count) = (flags & IS_TCP != 0, count.clamp(1, 123));
    let (address, many) = (ADDRESS.into(), count.into());
    let (bit_bytes, word_bytes) = (count.div_ceil(8), 2 * count);
    // A right reply has this head, and then so many bytes of data.
    let (request, head, data_bytes) = match kind % 8 {
        0 => (request::read(RegisterTable::Coil, address, many), vec![1, bit_bytes], bit_bytes),
        1 => (request::read(RegisterTable::Discrete, address, many), vec![2, bit_bytes], bit_bytes),
        2 => (request::read(RegisterTable::Holding, address, many), vec![3, word_bytes], word_bytes),
        3 => (request::read(RegisterTable::Input, address, many), vec![4, word_bytes], word_bytes),
        4 => (Request::WriteSingleCoil(address, true), vec![5, 0, ADDRESS, 0xFF, 0], 0),
        5 => (Request::WriteSingleRegister(address, many), vec![6, 0, ADDRESS, 0, count], 0),
        6 => {
            let request = Request::WriteMultipleRegisters(address, vec![1; count.into()].into());
            (request, vec![16, 0, ADDRESS, 0, count], 0)
        }
        _ => (request::timed_on(address, many), vec![5, 0, ADDRESS, 0, count], 0),
    };
    let meaning = |wire: &[u8]| {
        let body = wire.get(if is_tcp { 7 } else { 1 }..)?.get(..head.len() + usize::from(data_bytes))?;
        let data = body.strip_prefix(&head[..]).filter(|_| wire.starts_with(&frame(is_tcp, body)))?;
        let bit = |at: usize| u16::from(data[at / 8] >> (at % 8) & 1);
        Some(if head[0] <= 2 { (0..count.into()).map(bit).collect() } else { words(data) })
    };

    let wire = match *rest {
        [at, flipped, ref data @ ..] if flags & IS_NEARLY_RIGHT != 0 => {
            let mut body = [&head, data].concat();
            body.resize(head.len() + usize::from(data_bytes), 0);
            let at = usize::from(at) % body.len();
            body[at] ^= flipped;
            frame(is_tcp, &body)
        }
        _ if flags & IS_BARE != 0 => frame(is_tcp, rest),
        _ => rest.to_vec(),
    };
    let (early, late) = wire.split_at(wire.len().min(pause.into()));
    let pieces = Cursor::new(early.to_vec()).chain(Cursor::new(late.to_vec()));
    let stream = Shared::new(join(pieces, sink()));
    let mut context = if is_tcp { tcp::attach(stream.lend()) } else { rtu::attach(stream.lend()) };
    if let Reply::Answer(words) =
        finish(exchange(&mut context, &stream, UNIT, request, Duration::from_mins(1)))
    {
        // On a serial line, noise may come first.
        let mut starts = 0..if is_tcp { 1 } else { wire.len() };
        assert!(
            starts.any(|start| meaning(&wire[start..]).as_ref() == Some(&words)),
            "{words:?} from {wire:x?}"
        );
        true
    } else {
        let is_alone = wire.len() == frame(is_tcp, &head).len() + usize::from(data_bytes);
        assert!(meaning(&wire).is_none() || !is_alone, "a right reply was refused: {wire:x?}");
        false
    }
}

fn registers(input: &[u8]) -> bool {
    use Encoding::*;
    let [kind, order, bit, offset, ref block @ ..] = *input else { return false };
    let (encoding, width) = [(U16, 2), (I16, 2), (U32, 4), (I32, 4), (F32, 4), (U64, 8), (I64, 8), (F64, 8)]
        [usize::from(kind % 8)];
    let order = [Order::Abcd, Order::Cdab, Order::Badc, Order::Dcba][usize::from(order % 4)];
    let bit = Some(bit).filter(|bit| usize::from(*bit) < 8 * width);
    let first = u16::MAX - 255;
    let register =
        Register { address: first + u16::from(offset), encoding, table: None, order: Some(order), bit };

    let read = register.decode(first, &words(block));
    let Some(wire) = block.get(2 * usize::from(offset)..).and_then(|rest| rest.get(..width)) else {
        assert_eq!(read, None);
        return false;
    };
    let place_on_wire = |byte: usize| match order {
        Order::Abcd => byte,
        Order::Badc => byte ^ 1,
        Order::Dcba => width - 1 - byte,
        Order::Cdab => (width - 1 - byte) ^ 1,
    };
    let bits = (0..width).fold(0, |bits, byte| bits * 256 + i128::from(wire[place_on_wire(byte)]));
    let meant = match (bit, encoding) {
        (Some(bit), _) => (bits / (1 << bit) % 2) as f64,
        (_, F32) => f32::from_bits(bits as u32).into(),
        (_, F64) => f64::from_bits(bits as u64),
        (_, I16 | I32 | I64) if wire[place_on_wire(0)] >= 0x80 => (bits - (1 << (8 * width))) as f64,
        _ => bits as f64,
    };
    let read = read.unwrap();
    assert!(read == meant || read.is_nan() && meant.is_nan(), "{read} for {meant}");
    if bit.is_none() && read.abs() < 1e15 {
        assert_eq!(register.encode(read), words(wire));
    }
    true
}
