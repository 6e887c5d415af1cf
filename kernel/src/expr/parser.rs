//! CEL's grammar, into a tree that still has names and offsets.

use std::ops::Range;

use super::Error;
use super::lexer::{Lexer, Token};
use crate::bounds;

#[derive(Debug)]
pub(super) struct Syntax<'t> {
    pub(super) form: Form<'t>,
    pub(super) span: Range<usize>,
    height: usize,
}

/// A name and its offset.
pub(super) type Word<'t> = (&'t str, usize);

#[derive(Debug)]
pub(super) enum Form<'t> {
    Name(&'t str),
    Number(f64),
    Text(String),
    List(Vec<Syntax<'t>>),
    /// Keys and values by turns.
    Map(Vec<Syntax<'t>>),
    Field(Box<Syntax<'t>>, Word<'t>),
    Index(Box<[Syntax<'t>; 2]>),
    /// A method's receiver is its first argument.
    Call {
        name: Word<'t>,
        method: bool,
        args: Vec<Syntax<'t>>,
    },
    Unary(&'static str, Box<Syntax<'t>>),
    /// `&&` and `||` take any number of operands, so that a long chain is not a deep tree.
    Binary(&'static str, Vec<Syntax<'t>>),
    Choice(Box<[Syntax<'t>; 3]>),
}

impl<'t> Form<'t> {
    pub(super) fn children(&self) -> &[Syntax<'t>] {
        match self {
            Self::Name(_) | Self::Number(_) | Self::Text(_) => &[],
            Self::List(all) | Self::Map(all) | Self::Call { args: all, .. } | Self::Binary(_, all) => all,
            Self::Field(one, _) | Self::Unary(_, one) => std::slice::from_ref(one),
            Self::Index(two) => two.as_slice(),
            Self::Choice(three) => three.as_slice(),
        }
    }
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 5] =
    [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];

pub(super) fn parse(source: &str) -> Result<Syntax<'_>, Error> {
    let mut parser = Parser::new(source, 0)?;
    let syntax = parser.expression()?;
    if parser.token == Token::End { Ok(syntax) } else { Err(parser.unexpected("an operator")) }
}

/// Parses from `start` up to a closing brace, and gives the offset after it.
pub(super) fn parse_braced(source: &str, start: usize) -> Result<(Syntax<'_>, usize), Error> {
    let mut parser = Parser::new(source, start)?;
    let syntax = parser.expression()?;
    if parser.token == Token::Symbol("}") { Ok((syntax, parser.at + 1)) } else { Err(parser.unexpected("`}`")) }
}

struct Parser<'t> {
    lexer: Lexer<'t>,
    token: Token<'t>,
    at: usize,
    /// Where the token before this one ended.
    passed: usize,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn new(source: &'t str, start: usize) -> Result<Self, Error> {
        let mut lexer = Lexer::new(source, start);
        let (token, at) = lexer.next()?;
        Ok(Self { lexer, token, at, passed: start, depth: 0 })
    }

    fn advance(&mut self) -> Result<Token<'t>, Error> {
        self.passed = self.lexer.offset();
        let (next, at) = self.lexer.next()?;
        self.at = at;
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn eat(&mut self, symbol: &str) -> Result<bool, Error> {
        let found = matches!(self.token, Token::Symbol(text) | Token::Name(text) if text == symbol);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn eat_any(&mut self, symbols: &[&'static str]) -> Result<Option<&'static str>, Error> {
        for symbol in symbols {
            if self.eat(symbol)? {
                return Ok(Some(symbol));
            }
        }
        Ok(None)
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Error> {
        if self.eat(symbol)? { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let help = match self.token {
            Token::Name("and" | "AND") => "write `&&`",
            Token::Name("or" | "OR") => "write `||`",
            Token::Name("not") => "write `!(a in b)`",
            _ => "",
        };
        let found = match &self.token {
            Token::Name(text) | Token::Symbol(text) => &format!("`{text}`"),
            Token::Field(_) => "a name in backticks",
            Token::Number(_) => "a number",
            Token::Text(_) => "a string",
            Token::End => "the end of the expression",
        };
        Error::new(self.at, format!("expected {wanted}, found {found}"), help)
    }

    fn too_deep(&self) -> Error {
        Error::new(self.at, format!("the expression nests deeper than {}", bounds::NESTING), "split it with `let`")
    }

    fn node(&self, start: usize, form: Form<'t>) -> Result<Syntax<'t>, Error> {
        let height = form.children().iter().map(|child| child.height + 1).max().unwrap_or(0);
        if height > bounds::NESTING {
            Err(self.too_deep())
        } else {
            Ok(Syntax { form, span: start..self.passed, height })
        }
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Syntax<'t>, Error>) -> Result<Syntax<'t>, Error> {
        if self.depth > bounds::NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let syntax = parse(self);
        self.depth -= 1;
        syntax
    }

    fn expression(&mut self) -> Result<Syntax<'t>, Error> {
        self.nested(|parser| {
            let (start, condition) = (parser.at, parser.binary(0)?);
            if !parser.eat("?")? {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.expect(":")?;
            let otherwise = parser.expression()?;
            parser.node(start, Form::Choice(Box::new([condition, then, otherwise])))
        })
    }

    fn binary(&mut self, level: usize) -> Result<Syntax<'t>, Error> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let (start, mut left) = (self.at, self.binary(level + 1)?);
        while let Some(operator) = self.eat_any(operators)? {
            let mut operands = vec![left, self.binary(level + 1)?];
            while matches!(operator, "&&" | "||") && self.eat(operator)? {
                operands.push(self.binary(level + 1)?);
            }
            left = self.node(start, Form::Binary(operator, operands))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Syntax<'t>, Error> {
        let start = self.at;
        let Some(operator) = self.eat_any(&["!", "-"])? else { return self.member() };
        let operand = self.nested(Self::unary)?;
        self.node(start, Form::Unary(operator, Box::new(operand)))
    }

    fn member(&mut self) -> Result<Syntax<'t>, Error> {
        let (start, mut target) = (self.at, self.primary()?);
        loop {
            let form = if self.eat(".")? {
                let (Token::Name(name) | Token::Field(name)) = self.token else {
                    return Err(self.unexpected("a field's name"));
                };
                let name = (name, self.at);
                self.advance()?;
                if self.eat("(")? {
                    let args = std::iter::once(target).chain(self.sequence(")", false)?).collect();
                    Form::Call { name, method: true, args }
                } else {
                    Form::Field(Box::new(target), name)
                }
            } else if self.eat("[")? {
                let index = self.expression()?;
                self.expect("]")?;
                Form::Index(Box::new([target, index]))
            } else {
                return Ok(target);
            };
            target = self.node(start, form)?;
        }
    }

    fn primary(&mut self) -> Result<Syntax<'t>, Error> {
        let start = self.at;
        if matches!(self.token, Token::End | Token::Field(_))
            || matches!(self.token, Token::Symbol(symbol) if !"([{".contains(symbol))
        {
            return Err(self.unexpected("a value"));
        }
        let form = match self.advance()? {
            Token::Number(number) => Form::Number(number),
            Token::Text(text) => Form::Text(text),
            Token::Name(name) if self.eat("(")? => {
                Form::Call { name: (name, start), method: false, args: self.sequence(")", false)? }
            }
            Token::Name(name) => Form::Name(name),
            Token::Symbol("[") => Form::List(self.sequence("]", false)?),
            Token::Symbol("{") => Form::Map(self.sequence("}", true)?),
            _ => {
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(inner);
            }
        };
        self.node(start, form)
    }

    fn sequence(&mut self, close: &str, pairs: bool) -> Result<Vec<Syntax<'t>>, Error> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            items.push(self.expression()?);
            if pairs {
                self.expect(":")?;
                items.push(self.expression()?);
            }
            if !self.eat(",")? {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }
}
