//! The parameters of a function.

use super::function::Function;
use super::tokens::{Kind, Parsed, Tokens};
use super::types::Type;
use super::value::Value;
use crate::error::Error;

pub(crate) struct Parameter {
    pub(crate) value: Value,
    /// For a structure that is passed by value, and that the parameter points to, its type.
    pub(crate) structure: Option<Type>,
    /// Whether its attributes say that nothing writes to that.
    pub(crate) is_read_only: bool,
}

impl Function {
    /// Of a definition.
    pub(crate) fn parameters(&self) -> Result<Vec<Parameter>, Error> {
        parse(Tokens::new(&self.header)).map_err(|expected| self.error(expected))
    }
}

fn parse(mut tokens: Tokens) -> Parsed<Vec<Parameter>> {
    tokens.find_item(|token| token.kind == Kind::Global);
    tokens.expect("(")?;
    let mut parameters = Vec::new();
    while !tokens.eat(")") {
        let ty = tokens.ty()?;
        let (mut structure, mut is_read_only) = (None, false);
        let name = loop {
            let token = tokens.item()?;
            is_read_only |= matches!(token.text, "readonly" | "byref" | "\"nvvm.grid_constant\"");
            match (token.kind, token.text) {
                (Kind::Local, name) => break name,
                (_, "byval" | "byref") => {
                    tokens.expect("(")?;
                    structure = Some(tokens.ty()?);
                    tokens.expect(")")?;
                }
                (_, "," | ")") => return Err("a parameter's name"),
                _ => {}
            }
        };
        tokens.eat(",");
        parameters.push(Parameter {
            value: Value::new(ty, name),
            structure,
            is_read_only,
        });
    }
    Ok(parameters)
}
