//! Reads a text with JSON's escapes undone. Results are often JSON, in which `\n4111` hides where a word starts.

pub(super) struct Unescaped {
    pub(super) text: String,
    /// After each escape: the offset in `text`, and that in the original.
    marks: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if the text has no escape.
    pub(super) fn of(original: &str) -> Option<Self> {
        let (mut text, mut marks, mut rest) = (String::new(), Vec::new(), original);
        while let Some((before, escaped)) = rest.find('\\').map(|at| rest.split_at(at)) {
            // An escape has two or six characters, or twelve for a surrogate pair.
            let read =
                |length| Some((serde_json::from_str(&["\"", escaped.get(..length)?, "\""].concat()).ok()?, length));
            let (letter, length): (char, usize) = [2, 6, 12].into_iter().find_map(read).unwrap_or(('\\', 1));
            text.push_str(before);
            text.push(letter);
            rest = escaped.split_at(length).1;
            marks.push((text.len(), original.len() - rest.len()));
        }
        (!marks.is_empty()).then(|| Self { text: text + rest, marks })
    }

    pub(super) fn original_offset(&self, offset: usize) -> usize {
        let last = self.marks.partition_point(|(own, _)| *own <= offset).checked_sub(1);
        last.and_then(|last| self.marks.get(last)).map_or(offset, |(own, original)| original + offset - own)
    }
}
