//! Files under `docs/` that a test writes. Each crate with such a test includes this module by its path.

/// Compares the file with `text`, having first rewritten it if `HEADGATE_WRITE_DOCS` is set.
#[track_caller]
pub fn assert_current(path: &str, text: &str, regenerate: &str) {
    if std::env::var_os("HEADGATE_WRITE_DOCS").is_some() {
        assert!(std::fs::write(path, text).is_ok(), "{path} cannot be written");
    }
    let written = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    assert!(written == text, "{path} is stale. Run: {regenerate}");
}
