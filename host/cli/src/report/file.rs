//! The report's file, which is private to its owner and appears whole or not at all.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

const NAME_LETTERS: usize = 64;
const PAGE_START: &[u8] = b"<!DOCTYPE html>";

/// `names` are user text. What could steer the path is dropped, and a digest keeps them apart.
pub(super) fn default_path(is_run: bool, names: &[Option<&str>]) -> PathBuf {
    let given: String = names.iter().flatten().flat_map(|name| ["-", name]).collect();
    let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    let mut name: String = given.chars().filter(is_plain).take(NAME_LETTERS).collect();
    if name != given || !(is_run || given.is_empty()) {
        name += &format!(".{:.12x}", Sha256::digest(serde_json::json!(names).to_string()));
    }
    Path::new("results").join(format!("{}{name}.html", if is_run { "simulation" } else { "production" }))
}

pub(super) struct Draft<'p> {
    file: NamedTempFile,
    folder: &'p Path,
    path: &'p Path,
}

impl<'p> Draft<'p> {
    pub(super) fn at(path: &'p Path) -> Result<Self> {
        if let Ok(existing) = path.symlink_metadata() {
            ensure!(existing.is_file(), "it is not a regular file");
            let mut start = Vec::new();
            File::open(path)?.take(PAGE_START.len() as u64).read_to_end(&mut start)?;
            ensure!(start.is_empty() || start == PAGE_START, "it is no report, and would be lost");
        }
        let (folder, mut builder) = (path.parent().context("it names no file")?, DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        Ok(Self { file: NamedTempFile::new_in(folder)?, folder, path })
    }

    /// A nameless file on the same disk.
    pub(super) fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.folder)
    }

    pub(super) fn keep(self) -> io::Result<()> {
        self.file.persist(self.path).map(drop).map_err(Into::into)
    }
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
