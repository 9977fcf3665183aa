//! What the daemon and a sandbox say to each other: a line of JSON, and a line in answer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// In bytes.
pub const LARGEST_FILE: usize = 8 << 20;
pub const LONGEST_LINE: u64 = (LARGEST_FILE as u64).div_ceil(3) * 4 + 4096;

#[derive(Serialize, Deserialize)]
pub enum Order {
    Run { command: String, seconds: u64 },
    Read { path: String, offset: u64, most: usize },
    Write { path: String, bytes: Bytes, executable: bool },
}

#[derive(Serialize, Deserialize)]
pub enum Done {
    Ran(Ran),
    /// `size` is the whole file's.
    Read {
        bytes: Bytes,
        size: u64,
    },
    Written,
}

pub type Answer = Result<Done, String>;

#[derive(Serialize, Deserialize)]
pub struct Ran {
    pub ending: Ending,
    /// Standard output and standard error together.
    pub output: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    ExitCode(i32),
    Signal(i32),
    OutOfTime,
    OutOfMemory,
}

pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(<&str>::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}
