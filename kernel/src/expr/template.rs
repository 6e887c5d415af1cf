//! Text with expressions in braces, for `reason` and `feedback`. `{{` and `}}` are plain braces.

use std::fmt::Write;

use super::{Eval, Expr, Scope, parser};
use crate::value::text::{Brief, Plain};

#[derive(Debug)]
pub(crate) struct Template<'a>(Vec<(String, Option<Expr<'a>>)>);

impl<'a> Scope<'_, 'a> {
    pub(crate) fn template(&mut self, source: &'a str) -> Template<'a> {
        self.source = source;
        let (mut pieces, mut rest) = (Vec::new(), source);
        while let Some((text, inside)) = rest.split_once('{') {
            let text = text.replace("}}", "}");
            if let Some(after) = inside.strip_prefix('{') {
                pieces.push((text + "{", None));
                rest = after;
                continue;
            }
            rest = match parser::parse_braced(source, source.len() - inside.len()) {
                Ok((syntax, end)) => {
                    let shown = self.role(&syntax).unwrap_or_else(|| self.op(&syntax));
                    pieces.push((text, Some(Expr(shown))));
                    source.get(end..).unwrap_or_default()
                }
                Err(mut error) => {
                    error.help.get_or_insert_with(|| "braces hold an expression; write `{{` for a plain one".into());
                    self.errors.push(error);
                    ""
                }
            };
        }
        pieces.push((rest.replace("}}", "}"), None));
        Template(pieces)
    }
}

impl<'a> Template<'a> {
    /// The verdict is settled by now, so an expression without a value only shows as `?`.
    pub(crate) fn render(&'a self, eval: &mut Eval<'_, 'a>) -> String {
        let mut out = String::new();
        for (text, expr) in &self.0 {
            out.push_str(text);
            match expr.as_ref().map(|expr| eval.evaluate(expr)) {
                Some(Ok(value)) => _ = write!(out, "{}", Brief(Plain(*value))),
                Some(Err(_)) => out.push('?'),
                None => {}
            }
        }
        out
    }
}
