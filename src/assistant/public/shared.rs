//! Files that public mode has handed out: `shared/<id>.<expiry>/<name>` in the data folder, for a day.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use headgate_access::Secret;
use headgate_store::Folder;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use ring::hmac;
use serde::Deserialize;
use uuid::Uuid;

const LASTS: SignedDuration = SignedDuration::from_hours(24);
/// Of all files together, so that they cannot crowd out the site's history.
const MOST_BYTES: u64 = 64 << 20;
const MOST_FILES: usize = 200;
/// In characters, which take 4 bytes at most.
const LONGEST_NAME: usize = 60;
const SWEEP_EVERY: Duration = Duration::from_mins(30);

/// Its plain methods block on the disk.
#[derive(Clone)]
pub struct SharedFiles(Folder);

/// A link's query.
#[derive(Deserialize)]
pub struct Signature {
    pub exp: i64,
    #[serde(with = "hex")]
    pub sig: Vec<u8>,
}

impl SharedFiles {
    pub fn of(folder: &Folder) -> Self {
        Self(folder.clone())
    }

    /// The path and query of its link.
    pub fn share(&self, name: &str, bytes: &[u8], now: Timestamp) -> io::Result<String> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let sizes = self.sweep(now);
        if sizes.len() >= MOST_FILES || sizes.iter().sum::<u64>() + bytes.len() as u64 > MOST_BYTES {
            return Err(io::Error::other("the space for shared files is full until older links expire"));
        }
        let key = match self.key() {
            Err(error) if error.kind() == ErrorKind::NotFound => self.make_key(),
            key => key,
        }?;
        let (id, expires) = (Uuid::new_v4(), (now + LASTS).as_second());
        let home = self.home(id, expires);
        DirBuilder::new().recursive(true).mode(0o700).create(&home)?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(home.join(plain_name(name)));
        file.and_then(|mut file| file.write_all(bytes)).inspect_err(|_| drop(fs::remove_dir_all(&home)))?;
        let signature = hex::encode(hmac::sign(&key, signed(id, expires).as_bytes()));
        Ok(format!("/api/files/{id}?exp={expires}&sig={signature}"))
    }

    /// The file of a link that is genuine and has not expired.
    pub fn find(&self, id: Uuid, signature: &Signature, now: Timestamp) -> Option<PathBuf> {
        hmac::verify(&self.key().ok()?, signed(id, signature.exp).as_bytes(), &signature.sig).ok()?;
        only_file(&self.home(id, signature.exp)).filter(|_| now.as_second() < signature.exp)
    }

    /// Deletes what has expired, and returns the sizes of the rest.
    pub fn sweep(&self, now: Timestamp) -> Vec<u64> {
        let mut sizes = Vec::new();
        for home in fs::read_dir(self.0.path().join("shared")).into_iter().flatten().flatten() {
            let name = home.file_name();
            let expires = name.to_str().and_then(|name| name.split_once('.')?.1.parse::<i64>().ok());
            if expires.is_some_and(|expires| expires <= now.as_second()) {
                fs::remove_dir_all(home.path()).ok();
            } else {
                sizes.extend(only_file(&home.path()).and_then(|file| Some(file.metadata().ok()?.len())));
            }
        }
        sizes
    }

    pub async fn keep_swept(self) {
        loop {
            let files = self.clone();
            tokio::task::spawn_blocking(move || files.sweep(Timestamp::now())).await.ok();
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    }

    fn home(&self, id: Uuid, expires: i64) -> PathBuf {
        self.0.path().join("shared").join(signed(id, expires))
    }

    fn key_file(&self) -> PathBuf {
        self.0.path().join("shared.key")
    }

    fn key(&self) -> io::Result<hmac::Key> {
        Ok(hmac::Key::new(hmac::HMAC_SHA256, &fs::read(self.key_file())?))
    }

    fn make_key(&self) -> io::Result<hmac::Key> {
        let secret =
            Secret::starting_with("").ok_or_else(|| io::Error::other("there are no random numbers"))?;
        self.0.write_durably(&self.key_file(), secret.expose().as_bytes()).map_err(|error| {
            tracing::warn!("A file could not be shared: {error}");
            io::Error::other("the disk cannot be written")
        })?;
        self.key()
    }
}

fn signed(id: Uuid, expires: i64) -> String {
    format!("{id}.{expires}")
}

fn only_file(home: &Path) -> Option<PathBuf> {
    Some(fs::read_dir(home).ok()?.next()?.ok()?.path())
}

/// The end of a path's last part, with nothing that a header, a shell or a file system would act on.
fn plain_name(path: &str) -> String {
    let plain = |letter: char| if letter.is_alphanumeric() || ".-".contains(letter) { letter } else { '_' };
    let letters: Vec<_> = path.rsplit('/').next().unwrap_or_default().chars().map(plain).collect();
    let name = String::from_iter(&letters[letters.len().saturating_sub(LONGEST_NAME)..]);
    Some(name.trim_start_matches(['.', '-'])).filter(|name| !name.is_empty()).unwrap_or("file").to_owned()
}
