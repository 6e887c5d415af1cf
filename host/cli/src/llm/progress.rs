//! Shows that the command is waiting, and not stuck.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::output::{note, printable};

/// A terminal gets a line that counts the seconds, and a log gets a new one every ten.
pub(super) fn while_waiting<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let ((done, waiting), start) = (mpsc::channel::<()>(), Instant::now());
    let is_terminal = io::stderr().is_terminal();
    let tick = Duration::from_secs(if is_terminal { 1 } else { 10 });
    let show = move || {
        loop {
            let line = format!("dimgate: waiting for {what} ({} s)", start.elapsed().as_secs());
            if is_terminal {
                _ = write!(io::stderr(), "\r{}", printable(&line))
            } else {
                note(line)
            }
            if waiting.recv_timeout(tick) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        if is_terminal {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(show);
        let _done = done;
        work()
    })
}
