//! The bytes of a run of samples from one series.
//!
//! A run is one byte of decimals, and then for each sample a varint: the change of the value, in steps
//! of the last decimal, times four, plus two flags. `NEW_INTERVAL` says that a varint follows with the
//! change of the time between samples. `WHOLE_FLOAT` says that the value follows as eight bytes.

use integer_encoding::VarInt;
use jiff::Timestamp;

const NEW_INTERVAL: i64 = 1;
const WHOLE_FLOAT: i64 = 2;
const FLAG_BITS: u32 = 2;
/// An `f64` holds no more.
const MOST_DECIMALS: u8 = 15;
/// Up to here an `f64` holds every whole number.
const MOST_STEPS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Since 1970.
    pub second: i64,
    pub value: f64,
}

/// Samples in the order in which they were recorded, which the clock need not have kept.
#[derive(Debug, Default, PartialEq)]
pub struct Run {
    pub decimals: u8,
    pub samples: Vec<Sample>,
}

impl Sample {
    pub fn rounded(at: Timestamp, value: f64, decimals: u8) -> Option<Self> {
        let value = round(value, decimals);
        value.is_finite().then_some(Self { second: at.as_second(), value })
    }
}

impl Run {
    pub fn append(&mut self, later: Run) {
        self.decimals = self.decimals.max(later.decimals);
        self.samples.extend(later.samples);
    }
}

pub fn round(value: f64, decimals: u8) -> f64 {
    let scale = scale(decimals);
    steps(value, scale).map_or(value, |steps| steps as f64 / scale)
}

fn scale(decimals: u8) -> f64 {
    10u64.pow(decimals.min(MOST_DECIMALS).into()) as f64
}

fn steps(value: f64, scale: f64) -> Option<i64> {
    let steps = (value * scale).round();
    (steps.abs() < MOST_STEPS).then_some(steps as i64)
}

/// Encodes samples, with times counted from `origin`, until there are none or `enough` bytes.
/// Gives the bytes and how many samples they hold. Nothing is lost, whatever `decimals` is.
pub fn encode(samples: &[Sample], decimals: u8, origin: i64, enough: usize) -> (Vec<u8>, usize) {
    let scale = scale(decimals);
    let mut bytes = vec![decimals];
    let (mut second, mut interval, mut level) = (origin, 0, 0);
    for (count, sample) in samples.iter().enumerate() {
        if bytes.len() >= enough {
            return (bytes, count);
        }
        let interval_change = sample.second - second - interval;
        let exact = steps(sample.value, scale).filter(|steps| *steps as f64 / scale == sample.value);
        let head = exact.map_or(WHOLE_FLOAT, |steps| (steps - level) << FLAG_BITS);
        if interval_change == 0 {
            put(&mut bytes, head);
        } else {
            put(&mut bytes, head | NEW_INTERVAL);
            put(&mut bytes, interval_change);
        }
        match exact {
            Some(steps) => level = steps,
            None => bytes.extend(sample.value.to_le_bytes()),
        }
        (second, interval) = (sample.second, interval + interval_change);
    }
    (bytes, samples.len())
}

pub fn decode(bytes: &[u8], origin: i64) -> Option<Run> {
    // Most samples take one byte.
    let mut samples = Vec::with_capacity(bytes.len());
    let decimals = each(bytes, origin, |sample| samples.push(sample))?;
    Some(Run { decimals, samples })
}

/// Visits a run's samples, and gives its decimals. Inlined, so that what `visit` adds up stays in registers.
#[inline(always)]
pub fn each(bytes: &[u8], origin: i64, mut visit: impl FnMut(Sample)) -> Option<u8> {
    let (&decimals, mut bytes) = bytes.split_first()?;
    let scale = scale(decimals);
    let seconds = Timestamp::MIN.as_second()..=Timestamp::MAX.as_second();
    let (mut second, mut interval, mut level) = (origin, 0i64, 0i64);
    while !bytes.is_empty() {
        let head = take_signed(&mut bytes)?;
        if head & NEW_INTERVAL != 0 {
            interval = interval.checked_add(take_signed(&mut bytes)?)?;
        }
        second = second.checked_add(interval).filter(|second| seconds.contains(second))?;
        let value = if head & WHOLE_FLOAT == 0 {
            level = level.checked_add(head >> FLAG_BITS)?;
            level as f64 / scale
        } else {
            let float = f64::from_le_bytes(bytes.split_off(..size_of::<f64>())?.try_into().ok()?);
            float.is_finite().then_some(float)?
        };
        visit(Sample { second, value });
    }
    Some(decimals)
}

/// [`take`], with short ways for the usual one or two bytes.
#[inline(always)]
pub fn take_signed(bytes: &mut &[u8]) -> Option<i64> {
    match **bytes {
        [byte @ ..0x80, ref rest @ ..] => {
            *bytes = rest;
            Some(i64::from(byte >> 1) ^ -i64::from(byte & 1))
        }
        [low, high @ ..0x80, ref rest @ ..] => {
            *bytes = rest;
            Some((i64::from(high) << 6 | i64::from((low & 0x7f) >> 1)) ^ -i64::from(low & 1))
        }
        _ => take(bytes),
    }
}

/// One run of several in a blob: its length, then its bytes.
pub fn put_run(blob: &mut Vec<u8>, samples: &[Sample], decimals: u8, origin: i64) {
    let (bytes, _) = encode(samples, decimals, origin, usize::MAX);
    put(blob, bytes.len());
    blob.extend(bytes);
}

#[inline]
pub fn take_run<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match **bytes {
        [..0x80, ..] => usize::from(*bytes.split_off_first()?),
        _ => take(bytes)?,
    };
    bytes.split_off(..length)
}

pub fn put(bytes: &mut Vec<u8>, number: impl VarInt) {
    let mut varint = [0; 10];
    let length = number.encode_var(&mut varint);
    bytes.extend_from_slice(&varint[..length]);
}

#[inline]
fn take<N: VarInt>(bytes: &mut &[u8]) -> Option<N> {
    let (number, length) = N::decode_var(bytes)?;
    bytes.split_off(..length).map(|_| number)
}

/// Adds a checksum. SQLite keeps none, and one flipped bit would shift every value after it.
pub fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn unseal(blob: &[u8]) -> Option<&[u8]> {
    let (bytes, checksum) = blob.split_last_chunk()?;
    (crc32fast::hash(bytes) == u32::from_le_bytes(*checksum)).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_format_does_not_drift() {
        let samples =
            [(110, 2.1), (120, 2.2), (130, 2.0), (125, 0.25)].map(|(second, value)| Sample { second, value });
        let bytes = [1, 0xaa, 1, 20, 8, 15, 6, 29, 0, 0, 0, 0, 0, 0, 0xd0, 0x3f];
        assert_eq!(encode(&samples, 1, 100, usize::MAX), (bytes.to_vec(), 4));
        assert_eq!(decode(&bytes, 100), Some(Run { decimals: 1, samples: samples.to_vec() }));
    }

    #[test]
    fn the_short_ways_read_what_was_put() {
        for number in -9000..9000_i64 {
            let mut bytes = Vec::new();
            put(&mut bytes, number);
            let mut rest = &bytes[..];
            assert_eq!((take_signed(&mut rest), rest.len()), (Some(number), 0));
        }
    }

    #[test]
    fn any_bytes_that_decode_can_be_encoded_again() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut decoded = 0;
        for _ in 0..20_000 {
            let high = if random.bool() { 0x80 } else { 0 };
            let mut bytes: Vec<_> = (0..random.usize(..24)).map(|_| random.u8(..) | high).collect();
            bytes.extend([random.u8(..2), random.u8(..)]);
            if let Some(run) = decode(&bytes, 0) {
                assert_eq!(decode(&encode(&run.samples, run.decimals, 0, usize::MAX).0, 0), Some(run));
                decoded += 1;
            }
        }
        assert!(decoded > 1000);
    }
}
