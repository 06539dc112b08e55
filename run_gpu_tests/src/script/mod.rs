//! From a test file's text to the commands to run. Nothing here touches the system.

mod condition;
mod directive;
pub mod shell;
mod substitute;

use crate::text::{eat, eat_token, show};
use anyhow::{Context, Result, anyhow, ensure};
pub use condition::Features;
pub use directive::Malformed;
use directive::{Directive, Keyword};
pub use substitute::{Substitutions, Value};

#[derive(Debug)]
pub struct RunLine {
    pub line: usize,
    pub command: Vec<u8>,
}

#[derive(Debug, Default)]
pub struct Script {
    pub run_lines: Vec<RunLine>,
    /// The directive that rules the test out.
    pub unsupported: Option<String>,
    /// The directive that expects the test to fail.
    pub expected_failure: Option<String>,
}

impl Script {
    pub fn parse(
        source: &[u8],
        features: &Features,
        mut substitutions: Substitutions,
    ) -> Result<Self, Malformed> {
        let mut script = Self::default();
        for directive in directive::parse(source)? {
            let applied = script.apply(&directive, features, &mut substitutions);
            applied.map_err(Malformed::at(directive.line))?;
        }
        if script.run_lines.is_empty() && script.unsupported.is_none() {
            let cause = anyhow!(
                "the test has no RUN: line (other sources belong in a folder named Inputs)"
            );
            return Err(Malformed { line: 1, cause });
        }
        Ok(script)
    }

    fn apply(
        &mut self,
        directive: &Directive,
        features: &Features,
        substitutions: &mut Substitutions,
    ) -> Result<()> {
        let Directive {
            keyword,
            line,
            text,
        } = directive;
        if text.is_empty() {
            // LLVM's tests use a bare `RUN:` as a spacer.
            ensure!(*keyword == Keyword::Run, "the directive is empty");
            return Ok(());
        }
        let (verdict, name, wanted) = match keyword {
            Keyword::Run => {
                match substitutions.expand(text, features) {
                    Ok(command) => self.run_lines.push(RunLine {
                        line: *line,
                        command,
                    }),
                    // It may use a substitution that only its own kind of machine is given.
                    Err(_) if self.unsupported.is_some() => {}
                    Err(error) => return Err(error),
                }
                return Ok(());
            }
            Keyword::Define | Keyword::Redefine => return define(text, *keyword, substitutions),
            Keyword::Requires => (&mut self.unsupported, "REQUIRES", false),
            Keyword::Unsupported => (&mut self.unsupported, "UNSUPPORTED", true),
            Keyword::ExpectedFailure => (&mut self.expected_failure, "XFAIL", true),
        };
        for item in condition::split_list(text) {
            let spelling = format!("{name}: {}", show(item));
            let is_wildcard = item == b"*" && *keyword == Keyword::ExpectedFailure;
            if is_wildcard || condition::holds(item, features).context(spelling.clone())? == wanted
            {
                verdict.get_or_insert(spelling);
            }
        }
        Ok(())
    }
}

fn define(mut text: &[u8], keyword: Keyword, substitutions: &mut Substitutions) -> Result<()> {
    let name = eat(&mut text, "%")
        .then(|| substitute::braced_name(&mut text))
        .flatten();
    let name = name.filter(|_| eat_token(&mut text, "="));
    let name = name.context("a definition reads %{name} = text")?;
    let earlier = substitutions
        .defined
        .insert(name.to_vec(), text.trim_ascii().to_vec());
    match (keyword, earlier) {
        (Keyword::Define, Some(_)) => Err(anyhow!(
            "%{{{}}} is defined already; use REDEFINE:",
            show(name)
        )),
        (Keyword::Redefine, None) => Err(anyhow!(
            "%{{{}}} is not defined yet; use DEFINE:",
            show(name)
        )),
        _ => Ok(()),
    }
}
