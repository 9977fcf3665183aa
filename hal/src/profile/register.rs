//! Where a Modbus device keeps a number, and how it is written there.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegisterTable {
    Coil,
    Discrete,
    Input,
    Holding,
}

impl RegisterTable {
    pub(crate) fn holds_bits(self) -> bool {
        matches!(self, Self::Coil | Self::Discrete)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Register {
    pub address: u16,
    #[serde(rename = "type", default)]
    pub encoding: Encoding,
    /// This and the order are the profile's, unless they are given.
    pub table: Option<RegisterTable>,
    pub order: Option<Order>,
    /// Takes this bit alone; 0 is the lowest.
    pub bit: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Encoding {
    #[default]
    U16,
    I16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

/// The order of the bytes on the wire, where A is the highest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Order {
    #[default]
    #[serde(alias = "ABCD")]
    Abcd,
    #[serde(alias = "CDAB")]
    Cdab,
    #[serde(alias = "BADC")]
    Badc,
    #[serde(alias = "DCBA")]
    Dcba,
}

impl Register {
    pub fn words(&self) -> u16 {
        match self.encoding {
            Encoding::U16 | Encoding::I16 => 1,
            Encoding::U32 | Encoding::I32 | Encoding::F32 => 2,
            Encoding::U64 | Encoding::I64 | Encoding::F64 => 4,
        }
    }

    /// `block` was read from the address `first`.
    pub fn decode(&self, first: u16, block: &[u16]) -> Option<f64> {
        let words = block.get(self.address.checked_sub(first)?.into()..)?.get(..self.words().into())?;
        let bits =
            self.reorder(words.to_vec()).into_iter().fold(0, |bits, word| bits << 16 | u64::from(word));
        Some(match (self.bit, self.encoding) {
            (Some(bit), _) => (bits >> bit & 1) as f64,
            (_, Encoding::U16 | Encoding::U32 | Encoding::U64) => bits as f64,
            (_, Encoding::I16) => f64::from(bits as i16),
            (_, Encoding::I32) => f64::from(bits as i32),
            (_, Encoding::I64) => bits.cast_signed() as f64,
            (_, Encoding::F32) => f32::from_bits(bits as u32).into(),
            (_, Encoding::F64) => f64::from_bits(bits),
        })
    }

    pub fn encode(&self, value: f64) -> Vec<u16> {
        let bits = match self.encoding {
            Encoding::F32 => (value as f32).to_bits().into(),
            Encoding::F64 => value.to_bits(),
            _ => (value as i64).cast_unsigned(),
        };
        self.reorder((0..self.words()).rev().map(|word| (bits >> (16 * word)) as u16).collect())
    }

    /// From the wire's order to highest first, and back.
    fn reorder(&self, mut words: Vec<u16>) -> Vec<u16> {
        if matches!(self.order, Some(Order::Cdab | Order::Dcba)) {
            words.reverse();
        }
        if matches!(self.order, Some(Order::Badc | Order::Dcba)) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn register(encoding: Encoding, order: Order) -> Register {
        Register { address: 11, encoding, table: None, order: Some(order), bit: None }
    }

    #[test]
    fn each_word_order_decodes_alone_or_in_a_block_and_encodes_back() {
        for (order, words) in [
            (Order::Abcd, [0x4366, 0x3334]),
            (Order::Cdab, [0x3334, 0x4366]),
            (Order::Badc, [0x6643, 0x3433]),
            (Order::Dcba, [0x3433, 0x6643]),
        ] {
            let register = register(Encoding::F32, order);
            let volts = register.decode(11, &words).unwrap();
            assert!((volts - 230.2).abs() < 1e-4, "{order:?}");
            assert_eq!(register.decode(10, &[1, words[0], words[1], 2, 3]), Some(volts));
            assert_eq!(register.encode(volts), words);
            assert_eq!(register.decode(10, &words), None);
        }
    }

    #[test]
    fn each_number_type_keeps_its_width_and_sign() {
        let cases: [(_, &[u16], _); 7] = [
            (Encoding::U16, &[0xFFFE], 65534.0),
            (Encoding::I16, &[0xFFFE], -2.0),
            (Encoding::U32, &[0xFFFF, 0xFFFE], 4_294_967_294.0),
            (Encoding::I32, &[0xFFFF, 0xFFFE], -2.0),
            (Encoding::U64, &[0, 1, 0, 2], 4_294_967_298.0),
            (Encoding::I64, &[0xFFFF, 0xFFFF, 0xFFFF, 0xFFFE], -2.0),
            (Encoding::F64, &[0xC004, 0, 0, 0], -2.5),
        ];
        for (encoding, words, value) in cases {
            let register = register(encoding, Order::Abcd);
            assert_eq!((register.decode(11, words), &register.encode(value)[..]), (Some(value), words));
        }
        let bit = |bit| Register { bit: Some(bit), ..register(Encoding::U16, Order::Abcd) }.decode(11, &[4]);
        assert_eq!([bit(1), bit(2)], [Some(0.0), Some(1.0)]);
    }
}
