//! Stored samples, as a damaged card or somebody else's backup may hold them.

use super::Target;
use crate::codec::{Sample, decode, encode, put, seal, take_run, unseal};

const ORIGIN: i64 = 1_800_000_000;

pub const CODEC: Target = Target {
    name: "history_codec",
    check: codec,
    seeds: || {
        let samples = [(10, 2.1), (20, 2.2), (15, 0.25), (-9000, -1e300)];
        let samples = samples.map(|(after, value)| Sample { second: ORIGIN + after, value });
        let mut seeds: Vec<_> =
            [0, 1, 15].map(|decimals| encode(&samples, decimals, ORIGIN, usize::MAX).0).into();
        // One more step of this size would overflow.
        let mut steep = vec![0];
        (0..4).for_each(|_| put(&mut steep, i64::MAX - 3));
        seeds.push(steep);
        seeds
    },
    change: None,
};

fn codec(input: &[u8]) -> bool {
    assert_eq!(unseal(&seal(input.to_vec())), Some(input));
    assert!(take_run(&mut &input[..]).is_none_or(|run| run.len() < input.len()));
    let Some(run) = decode(input, ORIGIN) else { return false };
    assert!(run.samples.len() < input.len() && run.samples.iter().all(|sample| sample.value.is_finite()));
    // Compaction writes them again, in pieces and with the decimals of their neighbours.
    for (decimals, enough) in [(run.decimals, usize::MAX), (input[input.len() - 1] % 17, 12)] {
        let (bytes, count) = encode(&run.samples, decimals, 0, enough);
        assert_eq!(decode(&bytes, 0).unwrap().samples, run.samples[..count]);
        assert!(count == run.samples.len() || bytes.len() >= enough);
    }
    true
}
