//! The workspace's files. No command runs meanwhile, so a path cannot change between its check and its use.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

/// At most `most` bytes from `offset`, and the file's size.
pub fn read(root: &Path, typed: &str, offset: u64, most: usize) -> io::Result<(Vec<u8>, u64)> {
    let (mut file, mut bytes) = (File::open(resolve(root, typed)?)?, Vec::new());
    let size = file.metadata()?.len();
    file.seek(SeekFrom::Start(offset.min(size)))?;
    file.take(most as u64).read_to_end(&mut bytes)?;
    Ok((bytes, size))
}

pub fn write(root: &Path, typed: &str, bytes: &[u8], executable: bool) -> io::Result<()> {
    let path = resolve(root, typed)?;
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    fs::write(&path, bytes)?;
    if executable { fs::set_permissions(&path, Permissions::from_mode(0o755)) } else { Ok(()) }
}

/// An ordinary file under `root`, or the place for one.
fn resolve(root: &Path, typed: &str) -> io::Result<PathBuf> {
    let refuse = |why: &str| Err(io::Error::new(ErrorKind::InvalidInput, why));
    let mut path = root.to_owned();
    for part in Path::new(typed).strip_prefix(root).unwrap_or(Path::new(typed)).components() {
        match part {
            Component::CurDir => {}
            Component::Normal(name) => path.push(name),
            _ => return refuse("the path must stay inside the workspace"),
        }
        if path.is_symlink() {
            return refuse("the path has a symbolic link in it");
        }
    }
    if path.exists() && !path.is_file() { refuse("it is not an ordinary file") } else { Ok(path) }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn only_ordinary_files_inside_the_workspace_are_read_or_written() {
        let around = tempfile::tempdir().unwrap();
        let (root, outside) = (around.path().join("workspace"), around.path().join("outside"));
        fs::create_dir(&root).unwrap();
        fs::write(&outside, "private").unwrap();
        write(&root, "./a/표.csv", b"1,2,3", false).unwrap();
        assert_eq!(read(&root, root.join("a/표.csv").to_str().unwrap(), 2, 1).unwrap(), (b"2".to_vec(), 5));

        symlink(&outside, root.join("link")).unwrap();
        symlink(around.path(), root.join("up")).unwrap();
        symlink(around.path().join("new"), root.join("dangling")).unwrap();
        let _socket = UnixListener::bind(root.join("socket")).unwrap();
        let whole = outside.to_str().unwrap();
        for path in
            ["../outside", "a/../../outside", whole, "link", "up/outside", "dangling", "socket", "a", ""]
        {
            assert_eq!(read(&root, path, 0, 99).unwrap_err().kind(), ErrorKind::InvalidInput, "{path}");
            assert_eq!(write(&root, path, b"", false).unwrap_err().kind(), ErrorKind::InvalidInput, "{path}");
        }
        assert_eq!(fs::read(&outside).unwrap(), b"private");
    }
}
