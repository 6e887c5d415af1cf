//! Holds the flows' HTML on disk until the summary, which comes before them, is known.
//!
//! The first part is plain. The rest is the same HTML in compressed chunks, which a browser need not lay out
//! and which `report.js` unpacks on demand.

use std::fs::File;
use std::io::{self, Seek, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use maud::{Markup, PreEscaped, html};

const PLAIN_BYTES: usize = 512 << 10;
/// Small enough for a browser to search without a pause that shows.
const CHUNK_BYTES: usize = 256 << 10;

pub(super) struct Body {
    plain: String,
    chunk: String,
    chunks: File,
}

impl Body {
    pub(super) fn new(chunks: File) -> Self {
        Self { plain: String::new(), chunk: String::new(), chunks }
    }

    pub(super) fn push(&mut self, PreEscaped(card): Markup) -> io::Result<()> {
        if self.plain.len() < PLAIN_BYTES { &mut self.plain } else { &mut self.chunk }.push_str(&card);
        if self.chunk.len() < CHUNK_BYTES { Ok(()) } else { self.pack() }
    }

    fn pack(&mut self) -> io::Result<()> {
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::new(2));
        packer.write_all(self.chunk.as_bytes())?;
        self.chunk.clear();
        let packed = PreEscaped(BASE64_STANDARD.encode(packer.finish()?));
        self.chunks.write_all(html! { script.chunk type="text/plain" { (packed) } }.0.as_bytes())
    }

    pub(super) fn copy_to(mut self, out: &mut impl Write) -> io::Result<()> {
        if !self.chunk.is_empty() {
            self.pack()?;
        }
        let has_chunks = self.chunks.stream_position()? > 0;
        let plain = html! {
            div #flows { (PreEscaped(self.plain)) }
            @if has_chunks {
                p #rest .note { "The journal goes on. The rest is compressed in this file, and is read with JavaScript." }
            }
        };
        out.write_all(plain.0.as_bytes())?;
        self.chunks.rewind()?;
        io::copy(&mut self.chunks, out).map(drop)
    }
}
