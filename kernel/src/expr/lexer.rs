//! CEL's tokens.

use super::Error;
use crate::value::MAX_EXACT;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'t> {
    Name(&'t str),
    /// A field's name in backticks, such as `content-type`.
    Field(&'t str),
    Number(f64),
    Text(String),
    Symbol(&'static str),
    End,
}

/// Longer symbols come first.
const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "+", "-", "*", "/", "%", "!", "?", ":", ".", ",", "(", ")", "[", "]",
    "{", "}",
];

pub(super) struct Lexer<'t> {
    source: &'t str,
    rest: &'t str,
}

impl<'t> Lexer<'t> {
    pub(super) fn new(source: &'t str, start: usize) -> Self {
        Self { source, rest: source.get(start..).unwrap_or_default() }
    }

    pub(super) fn offset(&self) -> usize {
        self.source.len() - self.rest.len()
    }

    /// The next token, and the offset at which it starts.
    pub(super) fn next(&mut self) -> Result<(Token<'t>, usize), Error> {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with("//") {
            self.take_while(|letter| letter != '\n');
            self.rest = self.rest.trim_start();
        }
        let at = self.offset();
        let token = match self.rest.as_bytes() {
            [] => Token::End,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(at)?,
            [b'\'' | b'"', ..] | [b'r' | b'R', b'\'' | b'"', ..] => self.text(at)?,
            [b'b' | b'B', b'\'' | b'"', ..] | [b'b' | b'B', b'r' | b'R', b'\'' | b'"', ..] => {
                return Err(Error::new(at, "bytes are not supported", "use a string"));
            }
            [b'`', ..] => self.field(at)?,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Token::Name(self.take_while(is_word)),
            _ => Token::Symbol(self.symbol(at)?),
        };
        Ok((token, at))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|letter| !wanted(letter)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn symbol(&mut self, at: usize) -> Result<&'static str, Error> {
        SYMBOLS.into_iter().find(|symbol| self.eat(symbol)).ok_or_else(|| {
            let letter = self.rest.chars().next().unwrap_or_default();
            let help = match letter {
                '=' => "compare with `==`",
                '&' => "write `&&`",
                '|' => "write `||`",
                '‘' | '’' | '“' | '”' => "use straight quotes",
                _ => "",
            };
            Error::new(at, format!("unexpected `{}`", letter.escape_debug()), help)
        })
    }

    fn field(&mut self, at: usize) -> Result<Token<'t>, Error> {
        self.eat("`");
        match self.take_while(|letter| is_word(letter) || ".-/ ".contains(letter)) {
            name if !name.is_empty() && self.eat("`") => Ok(Token::Field(name)),
            _ => Err(Error::new(at, "not a field's name", "write `map['name']`")),
        }
    }

    fn number(&mut self, at: usize) -> Result<Token<'t>, Error> {
        let digits = |lexer: &mut Self| lexer.take_while(|letter| letter.is_ascii_digit());
        let mut whole = true;
        let number = if self.eat("0x") || self.eat("0X") {
            u64::from_str_radix(self.take_while(|letter| letter.is_ascii_hexdigit()), 16).ok().map(|n| n as f64)
        } else {
            digits(self);
            if matches!(self.rest.as_bytes(), [b'.', b'0'..=b'9', ..]) && self.eat(".") {
                whole = false;
                digits(self);
            }
            if self.eat("e") || self.eat("E") {
                whole = false;
                _ = self.eat("+") || self.eat("-");
                digits(self);
            }
            self.source.get(at..self.offset()).and_then(|text| text.parse().ok())
        };
        match (number, self.take_while(is_word)) {
            (Some(number), _) if whole && number > MAX_EXACT => {
                Err(Error::new(at, "an integer past 2^53 cannot be kept whole", "write it as a string"))
            }
            (Some(number), "") if number.is_finite() => Ok(Token::Number(number)),
            (Some(number), "u" | "U") if whole => Ok(Token::Number(number)),
            _ => Err(Error::new(at, "not a number", "write plain digits; a duration is `duration('24h')`")),
        }
    }

    fn text(&mut self, at: usize) -> Result<Token<'t>, Error> {
        let raw = self.eat("r") || self.eat("R");
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| self.eat(quote)).unwrap_or_default();
        let mut text = String::new();
        while !self.eat(quote) {
            let letter_at = self.offset();
            let letter = self.letter().filter(|letter| quote.len() == 3 || !matches!(letter, '\n' | '\r'));
            text.push(match letter.ok_or_else(|| Error::new(at, "the string is not closed", ""))? {
                '\\' if !raw => self.escape().ok_or_else(|| {
                    Error::new(letter_at, "unknown escape", "double the backslash, or write a raw string: r'\\d+'")
                })?,
                letter => letter,
            });
        }
        Ok(Token::Text(text))
    }

    fn letter(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next();
        self.rest = letters.as_str();
        letter
    }

    fn escape(&mut self) -> Option<char> {
        if self.rest.starts_with(['0', '1', '2', '3']) {
            return self.code_point(3, 8);
        }
        match self.letter()? {
            'a' => Some('\x07'),
            'b' => Some('\x08'),
            'f' => Some('\x0c'),
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'v' => Some('\x0b'),
            'x' | 'X' => self.code_point(2, 16),
            'u' => self.code_point(4, 16),
            'U' => self.code_point(8, 16),
            plain @ ('\\' | '\'' | '"' | '`' | '?') => Some(plain),
            _ => None,
        }
    }

    fn code_point(&mut self, digits: usize, radix: u32) -> Option<char> {
        (0..digits)
            .try_fold(0, |code: u32, _| Some(code * radix + self.letter()?.to_digit(radix)?))
            .and_then(char::from_u32)
    }
}

pub(super) fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
