//! Numeric blocks: `[[#%x,NAME:OTHER+1]]`.

use super::variables::{Format, Number, Variables, variable_name};
use crate::text::{MAX_NESTING, eat, eat_token, eat_while, show};
use anyhow::{Context, Result, bail, ensure};

type Operator = fn(i128, i128) -> Option<i128>;

/// One item of an expression in postfix order, so that a long sum needs no deep recursion.
enum Term {
    Constant(i128),
    Variable(String),
    Apply(Operator),
}

pub struct Block {
    pub format: Option<Format>,
    pub defines: Option<String>,
    terms: Vec<Term>,
}

impl Block {
    /// Parses what stands between `[[#` and `]]` on the check file's line `line`.
    pub fn parse(mut text: &[u8], line: usize) -> Result<Self> {
        let mut block = Self {
            format: None,
            defines: None,
            terms: Vec::new(),
        };
        if eat_token(&mut text, "%") {
            block.format = Some(
                match eat_while(&mut text, |byte| byte != b',').trim_ascii() {
                    b"u" => Format::Unsigned,
                    b"d" => Format::Signed,
                    b"x" => Format::LowerHex,
                    b"X" => Format::UpperHex,
                    other => bail!("the format %{} is not built in", show(other)),
                },
            );
            ensure!(eat(&mut text, ","), "a comma must follow the format");
        }
        if let Some(colon) = text.iter().position(|&byte| byte == b':') {
            let mut name = text[..colon].trim_ascii();
            let variable = variable_name(&mut name).filter(|_| name.is_empty());
            block.defines = Some(variable.context("a numeric variable's name is not valid")?);
            text = &text[colon + 1..];
        }
        if eat_token(&mut text, "==") || !text.is_empty() {
            block.sum(&mut text, line, 0)?;
            ensure!(
                text.is_empty(),
                "'{}' does not belong in an expression",
                show(text)
            );
        }
        Ok(block)
    }

    fn sum(&mut self, text: &mut &[u8], line: usize, depth: usize) -> Result<()> {
        ensure!(
            depth < MAX_NESTING,
            "the expression nests deeper than {MAX_NESTING}"
        );
        self.operand(text, line, depth)?;
        loop {
            let operator = if eat_token(text, "+") {
                i128::checked_add
            } else if eat_token(text, "-") {
                i128::checked_sub
            } else {
                return Ok(());
            };
            self.operand(text, line, depth)?;
            self.terms.push(Term::Apply(operator));
        }
    }

    fn operand(&mut self, text: &mut &[u8], line: usize, depth: usize) -> Result<()> {
        if eat_token(text, "(") {
            self.sum(text, line, depth + 1)?;
            ensure!(eat_token(text, ")"), "'(' is not closed");
            return Ok(());
        }
        let term = if eat(text, "@LINE") {
            Term::Constant(line as i128)
        } else if let Some(name) = variable_name(text) {
            if eat_token(text, "(") {
                for separator in [",", ")"] {
                    self.sum(text, line, depth + 1)?;
                    ensure!(eat_token(text, separator), "{name} takes two arguments");
                }
                Term::Apply(function(&name)?)
            } else {
                Term::Variable(name)
            }
        } else {
            Term::Constant(constant(text)?)
        };
        self.terms.push(term);
        Ok(())
    }

    pub fn has_expression(&self) -> bool {
        !self.terms.is_empty()
    }

    pub fn variables_used(&self) -> impl Iterator<Item = &String> {
        self.terms.iter().filter_map(|term| match term {
            Term::Variable(name) => Some(name),
            _ => None,
        })
    }

    /// The number that the block stands for, or none if it matches any.
    pub fn evaluate(&self, variables: &Variables) -> Result<Option<Number>> {
        let mut stack = Vec::new();
        let mut format = self.format;
        for term in &self.terms {
            let value = match term {
                Term::Constant(value) => *value,
                Term::Variable(name) => {
                    let number = variables.numbers.get(name);
                    let number = number.with_context(|| format!("{name} is not defined"))?;
                    let agrees = *format.get_or_insert(number.format) == number.format;
                    ensure!(
                        agrees || self.format.is_some(),
                        "the variables' formats differ; name one"
                    );
                    number.value
                }
                Term::Apply(operator) => {
                    let (right, left) = (stack.pop(), stack.pop());
                    let result = left
                        .zip(right)
                        .and_then(|(left, right)| operator(left, right));
                    result.context("the expression overflows or divides by zero")?
                }
            };
            stack.push(value);
        }
        Ok(stack.pop().map(|value| Number {
            value,
            format: format.unwrap_or_default(),
        }))
    }
}

fn function(name: &str) -> Result<Operator> {
    Ok(match name {
        "add" => i128::checked_add,
        "sub" => i128::checked_sub,
        "mul" => i128::checked_mul,
        "div" => i128::checked_div,
        "max" => |left, right| Some(left.max(right)),
        "min" => |left, right| Some(left.min(right)),
        _ => bail!("there is no function {name}"),
    })
}

fn constant(text: &mut &[u8]) -> Result<i128> {
    let sign = if eat(text, "-") { -1 } else { 1 };
    let radix = if eat(text, "0x") {
        16
    } else if text.starts_with(b"0") {
        8
    } else {
        10
    };
    let digits = eat_while(text, |byte| char::from(byte).is_digit(radix));
    let value = i128::from_str_radix(&show(digits), radix);
    Ok(sign * value.context("a number or a variable is expected")?)
}
