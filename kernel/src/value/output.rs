//! A buffer for JSON, which arrives a few bytes at a time.
//!
//! In Wasm a copy of unknown length is a call into the engine, and costs ten times what these few bytes
//! are worth. So short pieces are copied in fixed sizes.

use std::io;

use serde::Serialize;

/// Most records and entries fit.
const FIRST_BYTES: usize = 768;
const SHORT: usize = 32;

pub(crate) struct Output {
    bytes: Vec<u8>,
    length: usize,
}

impl Default for Output {
    fn default() -> Self {
        Self::with_room(FIRST_BYTES)
    }
}

impl Output {
    pub(crate) fn with_room(bytes: usize) -> Self {
        Self { bytes: vec![0; bytes], length: 0 }
    }

    /// What the kernel writes is plain data with string keys, which always has a JSON form.
    pub(crate) fn json(mut self, data: &impl Serialize) -> Self {
        _ = serde_json::to_writer(&mut self, data);
        self
    }

    #[inline(never)]
    pub(crate) fn push(&mut self, piece: &[u8]) {
        let end = self.length.wrapping_add(piece.len());
        let Some(room) = self.bytes.get_mut(self.length..end) else { return self.grow_and_push(piece) };
        self.length = end;
        match (piece, room) {
            ([], _) => {}
            ([only], [place]) => *place = *only,
            (_, room) => match piece.len() {
                2..4 => copy_ends::<2>(piece, room),
                4..8 => copy_ends::<4>(piece, room),
                8..16 => copy_ends::<8>(piece, room),
                16..=SHORT => copy_ends::<16>(piece, room),
                _ => room.copy_from_slice(piece),
            },
        }
    }

    #[cold]
    fn grow_and_push(&mut self, piece: &[u8]) {
        self.bytes.resize(self.length + piece.len().max(self.length), 0);
        self.push(piece);
    }

    pub(crate) fn into_bytes(mut self) -> Vec<u8> {
        self.bytes.truncate(self.length);
        self.bytes
    }

    pub(crate) fn into_text(self) -> String {
        String::from_utf8(self.into_bytes()).unwrap_or_default()
    }
}

/// Covers a piece of `N` to twice `N` bytes.
#[inline(always)]
fn copy_ends<const N: usize>(piece: &[u8], room: &mut [u8]) {
    if let (Some(start), Some(place)) = (piece.first_chunk::<N>(), room.first_chunk_mut()) {
        *place = *start;
    }
    if let (Some(end), Some(place)) = (piece.last_chunk::<N>(), room.last_chunk_mut()) {
        *place = *end;
    }
}

impl io::Write for Output {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.write_all(piece).map(|()| piece.len())
    }

    #[inline(always)]
    fn write_all(&mut self, piece: &[u8]) -> io::Result<()> {
        self.push(piece);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
