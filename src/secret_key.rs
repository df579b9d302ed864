//! `secret.key`: the key for stored secrets when `HANDOFFD_SECRET_KEY` is not set.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use crate::config::{Config, MIN_SECRET_KEY_LENGTH};

const FILE: &str = "secret.key";

pub struct SecretKey {
    pub text: String,
    /// Its file, if this start made it.
    new_file: Option<PathBuf>,
}

impl SecretKey {
    /// A key is made only in a data folder that holds keys.env or the private Postgres, which users know
    /// to keep. Any other folder may vanish with its container.
    pub fn find_or_make(config: &Config) -> anyhow::Result<Option<Self>> {
        if let Some(text) = config.secret_key.clone() {
            return Ok(Some(Self { text, new_file: None }));
        }
        let Ok(folder) = config.data_dir() else { return Ok(None) };
        let (path, mut new_file) = (folder.join(FILE), None);
        if !path.exists() {
            if !folder.join("postgres").is_dir() && !folder.join("keys.env").exists() {
                return Ok(None);
            }
            match make(&folder, &path) {
                Ok(()) => {
                    tracing::info!(path = %path.display(), "made a key for stored secrets; a backup needs it");
                    new_file = Some(path.clone());
                }
                // Another replica with this folder was first.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => {
                    tracing::warn!(path = %path.display(), %error, "cannot make a key; set HANDOFFD_SECRET_KEY");
                    return Ok(None);
                }
            }
        }
        let unusable = || format!("{} holds no usable key; restore it, or set HANDOFFD_SECRET_KEY", path.display());
        let text = fs::read_to_string(&path).with_context(unusable)?.trim().to_owned();
        ensure!(text.chars().count() >= MIN_SECRET_KEY_LENGTH, unusable());
        Ok(Some(Self { text, new_file }))
    }

    /// Deletes the file if this start made it, after the database turned out to use another key. Left
    /// there, it would be mistaken for the real key.
    pub fn discard_if_new(&self) {
        if let Some(path) = &self.new_file {
            let _ = fs::remove_file(path);
        }
    }
}

fn make(folder: &Path, path: &Path) -> io::Result<()> {
    // A temporary file has mode 0600 from its first moment.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    #[cfg(unix)]
    fs::File::open(folder)?.sync_all()?;
    Ok(())
}
