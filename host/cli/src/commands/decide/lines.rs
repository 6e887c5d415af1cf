//! Reads numbered lines in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use dimgate::Code;

use super::BadLine;

/// Room for the largest proposal with its white space and escapes.
const LINE_MIB: u64 = 32;

pub(super) struct Lines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    number: usize,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, input), line: Vec::new(), number: 0 }
    }

    /// The next line's number and its text, without a byte order mark or trailing white space.
    pub(super) fn next(&mut self) -> io::Result<Option<(usize, Result<&str, BadLine>)>> {
        self.line.clear();
        self.number += 1;
        let mut bounded = self.input.by_ref().take((LINE_MIB << 20) + 1);
        if bounded.read_until(b'\n', &mut self.line)? == 0 {
            return Ok(None);
        }
        let text = if bounded.limit() == 0 && !self.line.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
            Err(BadLine { code: Code::TooLarge, cause: format!("it is longer than {LINE_MIB} MiB") })
        } else {
            str::from_utf8(&self.line).map_err(|_| BadLine::invalid("it is not UTF-8"))
        };
        Ok(Some((self.number, text.map(|text| text.trim_start_matches('\u{feff}').trim_ascii_end()))))
    }

    /// Whether [`next`](Self::next) can answer without waiting.
    pub(super) fn has_one_ready(&self) -> bool {
        self.input.buffer().contains(&b'\n')
    }
}
