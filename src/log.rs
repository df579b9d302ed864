//! The log: JSON lines on stderr, or plain ones on a terminal.
//!
//! Lines are buffered and written together. `tracing-appender` wakes its thread for each line, which costs
//! several times as much CPU.

use std::{
    io::{self, IsTerminal, Write, stderr},
    sync::Mutex,
    time::Duration,
};

use tracing_subscriber::{EnvFilter, filter::LevelFilter};

pub const DEFAULT_FILTER: &str = "info,sqlx=warn";
const FLUSH_INTERVAL: Duration = Duration::from_millis(50);
/// Past this, lines are dropped: a stalled log reader must not stall a handoff.
const MAX_BUFFER_BYTES: usize = 2 * 1024 * 1024;

static BUFFER: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Lines;

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Ok(mut buffer) = BUFFER.lock()
            && buffer.len() < MAX_BUFFER_BYTES
        {
            buffer.extend_from_slice(line);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(filter: &str) {
    // rmcp logs whole messages, and so packets.
    let filter = EnvFilter::new(format!("{filter},rmcp=off"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(|| Lines);
    if stderr().is_terminal() {
        log.init()
    } else {
        log.json().flatten_event(true).init()
    }
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(FLUSH_INTERVAL);
            flush();
        }
    });
}

pub fn flush() {
    let mut out = stderr().lock();
    let lines = BUFFER.lock().map_or_default(|mut buffer| std::mem::take(&mut *buffer));
    let _ = out.write_all(&lines);
}

/// `EnvFilter` alone reads a mistyped level as a module's name, and then logs nothing.
pub fn read_filter(filter: &str) -> anyhow::Result<String> {
    let filter = Some(filter.trim()).filter(|filter| !filter.is_empty()).unwrap_or(DEFAULT_FILTER);
    for level in filter.split(',').filter(|part| !part.contains('=')) {
        level.parse::<LevelFilter>()?;
    }
    EnvFilter::try_new(filter)?;
    Ok(filter.into())
}
