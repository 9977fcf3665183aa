"""Has the binary write the data folder that is kept for its release. See docs/storage.md."""
