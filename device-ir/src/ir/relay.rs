//! A relay is a function that only calls another, and returns what that does.

use super::function::Function;
use super::module::{Module, Symbol};
use super::tokens::{self, Kind, Parsed, Tokens, bare};
use super::types::Type;
use crate::error::Error;

/// What may stand between `define` and the calling convention, and not in a call.
#[rustfmt::skip]
const LINKAGE: [&str; 12] = [
    "private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr", "external",
    "dso_local", "dso_preemptable", "hidden", "protected",
];

impl Module {
    /// Has a function's calls of itself go through a new relay with these attributes.
    pub(crate) fn relay_recursion(
        &mut self,
        symbol: Symbol,
        attributes: &str,
    ) -> Result<(), Error> {
        let function = self.function_mut(symbol);
        let (name, relay) = (
            function.name.clone(),
            format!("gpu_pgo.relay.{}", function.name),
        );
        let text = definition(function, &relay, attributes).map_err(|it| function.error(it))?;
        let blocks = function.blocks.iter_mut();
        let instructions = blocks.flat_map(|block| &mut block.instructions);
        for call in instructions.filter(|each| each.called_name() == Some(&name)) {
            // The arguments come later, and keep the function's own address.
            let mut callee = Some(format!("@\"{relay}\""));
            call.rewrite(tokens::replace(&call.text, |token| {
                callee.take_if(|_| token.kind == Kind::Global && *bare(token.text) == *name)
            }))?;
        }
        let addition = self.read_addition(&text)?;
        self.link(addition, [relay.into()]);
        Ok(())
    }
}

fn definition(target: &Function, name: &str, attributes: &str) -> Parsed<String> {
    let mut tokens = Tokens::new(&target.header);
    tokens.expect("define")?;
    while (tokens.next_if(|word| LINKAGE.contains(&word.text))).is_some() {}
    let start = tokens.start();
    let returns = loop {
        let mut ahead = tokens.clone();
        if let Ok(ty) = ahead.ty()
            && ahead.peek().is_some_and(|next| next.kind == Kind::Global)
        {
            tokens = ahead;
            break ty;
        }
        tokens.item()?;
    };
    let (result, callee) = (tokens.since(start), tokens.item()?.text);
    // A definition's parameters read as a call's arguments.
    let start = tokens.start();
    tokens.item()?;
    let parameters = tokens.since(start);
    let call = format!("call {result} {callee}{parameters}");
    let body = match returns {
        Type::Void => format!("{call}\n  ret void"),
        _ => format!("%gpu_pgo.0 = {call}\n  ret {returns} %gpu_pgo.0"),
    };
    Ok(format!(
        "define internal {result} @\"{name}\"{parameters} #0 {{\ngpu_pgo.1:\n  {body}\n}}\n\
         attributes #0 = {{ {attributes} }}\n"
    ))
}
