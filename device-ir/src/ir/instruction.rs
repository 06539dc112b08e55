//! Instructions, with the operands of the few kinds that counting looks into.

use super::attributes::GroupSlot;
use super::tokens::{Kind, Parsed, Token, Tokens, bare, replace, splice};
use super::types::Type;
use super::value::{Value, list, unescape};
use crate::error::Error;
use std::ops::Range;
use std::rc::Rc;

/// A block's name, as `%name`.
pub(crate) type Label = Rc<str>;

pub(crate) struct Instruction {
    /// The comments and debug records ahead of it.
    pub(super) notes: String,
    pub(super) text: String,
    /// `%name`
    pub(crate) result: Option<Rc<str>>,
    pub(crate) operation: Operation,
}

pub(crate) enum Operation {
    Call(Call),
    /// `is_ordered` if it is volatile or atomic.
    Load {
        is_ordered: bool,
    },
    Store {
        value: Value,
        pointer: Value,
        is_ordered: bool,
    },
    AtomicAdd {
        pointer: Value,
        amount: Value,
    },
    /// A fence, or any other atomic update.
    Atomic,
    /// An addition that is known not to overflow as a signed one.
    SignedAdd(Value, Value),
    ZeroExtend(Value),
    /// A cast or an element pointer. The offset is there if it is a constant.
    Address {
        base: Value,
        offset: Option<u64>,
    },
    /// What it chooses between.
    Select([Value; 2]),
    Phi(Phi),
    /// With a condition, the first target is for where it is true.
    Branch {
        condition: Option<Value>,
        targets: Vec<Label>,
    },
    Switch(Vec<Label>),
    Return,
    /// Any other end of a block, such as `unreachable` or `invoke`. No block fits on its edges.
    OtherTerminator(Vec<Label>),
    Other,
}

pub(crate) struct Call {
    pub(crate) callee: Callee,
    /// Nothing may come between it and the return.
    pub(crate) is_must_tail: bool,
    /// With their brackets.
    arguments: Range<usize>,
    pub(super) group: GroupSlot,
}

#[derive(PartialEq, Eq, Debug)]
pub(crate) enum Callee {
    /// The name of a function or an alias.
    Global(Rc<str>),
    Assembly {
        text: String,
        has_effects: bool,
    },
    Pointer,
}

pub(crate) struct Phi {
    pub(crate) ty: Type,
    /// One for each edge.
    pub(crate) incoming: Vec<(Value, Label)>,
    span: Range<usize>,
}

#[rustfmt::skip]
const OTHER_TERMINATORS: [&str; 8] = [
    "unreachable", "indirectbr", "invoke", "callbr", "resume", "catchswitch", "catchret", "cleanupret",
];

impl Instruction {
    pub(super) fn read(text: String) -> Result<Self, Error> {
        let mut tokens = Tokens::new(&text);
        let result = tokens.of_kind(Kind::Local).map(|name| name.text.into());
        let assigned = result.as_ref().map_or(Ok(()), |_| tokens.expect("="));
        match assigned.and_then(|()| parse(tokens)) {
            Ok(operation) => Ok(Self {
                notes: String::new(),
                text,
                result,
                operation,
            }),
            Err(expected) => Err(Error::expected(expected, &text)),
        }
    }

    /// Makes it the instruction `text`.
    pub(super) fn rewrite(&mut self, text: String) -> Result<(), Error> {
        let notes = std::mem::take(&mut self.notes);
        *self = Self {
            notes,
            ..Self::read(text)?
        };
        Ok(())
    }

    pub(crate) fn error(&self, expected: &str) -> Error {
        Error::expected(expected, &self.text)
    }

    pub(crate) fn call(&self) -> Option<&Call> {
        match &self.operation {
            Operation::Call(call) => Some(call),
            _ => None,
        }
    }

    pub(crate) fn callee(&self) -> Option<&Callee> {
        Some(&self.call()?.callee)
    }

    /// The name of the global that it calls.
    pub(crate) fn called_name(&self) -> Option<&str> {
        match self.callee()? {
            Callee::Global(name) => Some(name),
            _ => None,
        }
    }

    /// Its first word after the result, as `atomicrmw` or `alloca`.
    pub(crate) fn opcode(&self) -> &str {
        let word = Tokens::new(&self.text).find(|token| token.kind == Kind::Word);
        word.map_or("", |word| word.text)
    }

    /// Its text between the result and any metadata.
    pub(super) fn computation(&self) -> &str {
        let mut tokens = Tokens::new(&self.text);
        let start = tokens.nth(2).map_or(0, |opcode| opcode.start);
        let metadata = tokens.find_item(|token| token.kind == Kind::Metadata);
        let end = metadata.map_or(self.text.len(), |token| token.start);
        self.text[start..end].trim_end_matches([',', ' ', '\n'])
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        Tokens::new(&self.text).any(|token| token.text == word)
    }

    /// The arguments of a call, or the address and the amount of an `atomicrmw`.
    pub(crate) fn operands(&self) -> Result<Vec<Value>, Error> {
        let operands = self
            .located_operands()
            .map_err(|expected| self.error(expected))?;
        Ok(operands.into_iter().map(|(value, _)| value).collect())
    }

    /// Each with where its text ends.
    fn located_operands(&self) -> Parsed<Vec<(Value, usize)>> {
        let mut tokens = Tokens::new(&self.text);
        let Some(call) = self.call() else {
            tokens
                .find(|token| token.text == "atomicrmw")
                .ok_or("a call or an atomic update")?;
            tokens.flags();
            let address = (tokens.value()?, tokens.end());
            tokens.expect(",")?;
            return Ok(vec![address, (tokens.value()?, tokens.end())]);
        };
        tokens.find(|token| token.start == call.arguments.start);
        let mut arguments = Vec::new();
        while !tokens.eat(")") {
            arguments.push((tokens.argument()?, tokens.end()));
            tokens.eat(",");
        }
        Ok(arguments)
    }

    pub(super) fn set_operand(&mut self, place: usize, new: &Value) -> Result<(), Error> {
        let operands = self
            .located_operands()
            .map_err(|expected| self.error(expected))?;
        let (old, end) = operands
            .get(place)
            .ok_or_else(|| self.error("more operands"))?;
        self.rewrite(splice(&self.text, &(end - old.text.len()..*end), &new.text))
    }

    /// What an ordinary load reads: the type, the address and its alignment.
    pub(crate) fn loaded(&self) -> Option<(Type, Value, u32)> {
        matches!(self.operation, Operation::Load { is_ordered: false }).then_some(())?;
        let mut tokens = Tokens::new(&self.text);
        tokens.find(|token| token.text == "load");
        let ty = tokens.ty().ok()?;
        tokens.expect(",").ok()?;
        let address = tokens.value().ok()?;
        let is_aligned = tokens.eat(",") && tokens.eat("align");
        Some((ty, address, is_aligned.then(|| tokens.number().ok())??))
    }

    /// Whether it is an element pointer whose index counts bytes.
    pub(crate) fn steps_in_bytes(&self) -> bool {
        let mut tokens = Tokens::new(&self.text);
        tokens.find(|token| token.text == "getelementptr");
        tokens.flags();
        tokens.ty() == Ok(Type::Int(8))
    }

    /// Its text, with an attribute if it is a call.
    pub(crate) fn with_call_attribute(&self, attribute: &str) -> Option<String> {
        let end = self.call()?.arguments.end;
        Some(splice(&self.text, &(end..end), &format!(" {attribute}")))
    }

    /// The second operand of an arithmetic instruction, such as a divisor, and the type of both.
    pub(crate) fn right_operand(&self) -> Option<Value> {
        let mut tokens = Tokens::new(&self.text);
        tokens.find(|token| token.text == "=");
        tokens.flags();
        let left = tokens.value().ok()?;
        tokens.expect(",").ok()?;
        tokens.value_of(left.ty).ok()
    }

    /// The names of the values that it reads. Those of types may be among them.
    pub(crate) fn inputs(&self) -> Vec<&str> {
        if let Some(phi) = self.phi() {
            return phi.incoming.iter().map(|(value, _)| &*value.text).collect();
        }
        let names = Tokens::new(&self.text).filter(|token| token.kind == Kind::Local);
        names
            .skip(self.result.iter().len())
            .map(|name| name.text)
            .collect()
    }

    pub(crate) fn phi(&self) -> Option<&Phi> {
        match &self.operation {
            Operation::Phi(phi) => Some(phi),
            _ => None,
        }
    }

    /// Where a terminator leads, once for each edge. `None` for any other instruction.
    pub(crate) fn targets(&self) -> Option<&[Label]> {
        match &self.operation {
            Operation::Branch { targets, .. }
            | Operation::Switch(targets)
            | Operation::OtherTerminator(targets) => Some(targets),
            Operation::Return => Some(&[]),
            _ => None,
        }
    }

    /// Which of its targets a `switch` goes to for this number. The first is the default.
    pub(crate) fn switch_edge(&self, number: u64) -> usize {
        let mut cases = self.text.lines().skip(1);
        let is_its_case = |case: &str| {
            let value = Tokens::new(case).value().ok();
            value.and_then(|value| value.as_int()) == Some(number)
        };
        cases.position(is_its_case).map_or(0, |case| case + 1)
    }

    /// If it compares two integers, how (as in `slt`) and which.
    pub(crate) fn comparison(&self) -> Option<(&str, [Value; 2])> {
        let mut tokens = Tokens::new(&self.text);
        tokens.nth(2).filter(|opcode| opcode.text == "icmp")?;
        let predicate = tokens.flags().pop()?;
        let left = tokens.value().ok()?;
        tokens.expect(",").ok()?;
        let right = tokens.value_of(left.ty.clone()).ok()?;
        Some((predicate, [left, right]))
    }

    pub(crate) fn is_volatile_or_atomic(&self) -> bool {
        match self.operation {
            Operation::Load { is_ordered } | Operation::Store { is_ordered, .. } => is_ordered,
            Operation::AtomicAdd { .. } | Operation::Atomic => true,
            _ => false,
        }
    }

    /// The names of the globals in it.
    pub(crate) fn globals(&self) -> impl Iterator<Item = &str> {
        let text = if self.text.contains('@') {
            &self.text
        } else {
            ""
        };
        let globals = Tokens::new(text).filter(|token| token.kind == Kind::Global);
        globals.map(|token| bare(token.text))
    }

    /// The local names in it, each as `%name`.
    pub(crate) fn locals(&self) -> impl Iterator<Item = &str> {
        let locals = Tokens::new(&self.text).filter(|token| token.kind == Kind::Local);
        locals.map(|token| token.text)
    }

    /// What gives new code this instruction's place in the source: `, !dbg !7`, or nothing.
    pub(super) fn location(&self) -> String {
        let mut tokens = Tokens::new(&self.text);
        let node = tokens.find(|token| token.text == "!dbg").and(tokens.next());
        let node = node.filter(|node| node.number().is_some());
        node.map_or(String::new(), |node| format!(", !dbg {}", node.text))
    }

    /// Makes every edge of a terminator that leads to `old` lead to `new`.
    pub(super) fn retarget(&mut self, old: &str, new: &str) -> Result<(), Error> {
        let mut follows_label = false;
        self.rewrite(replace(&self.text, |token| {
            let is_target = std::mem::replace(&mut follows_label, token.text == "label");
            (is_target && token.text == old).then(|| new.to_owned())
        }))
    }

    pub(super) fn set_incoming(&mut self, incoming: &[(Value, Label)]) -> Result<(), Error> {
        let span = &self.phi().ok_or_else(|| self.error("a phi"))?.span;
        self.rewrite(splice(&self.text, span, &incoming_list(incoming)))
    }
}

pub(super) fn incoming_list(incoming: &[(Value, Label)]) -> String {
    let pair = |(value, block): &(Value, Label)| format!("[ {}, {block} ]", value.text);
    list(incoming.iter().map(pair))
}

fn parse(mut tokens: Tokens) -> Parsed<Operation> {
    let tail = tokens.next_if(|word| matches!(word.text, "tail" | "musttail" | "notail"));
    let opcode = tokens.of_kind(Kind::Word).ok_or("an instruction")?.text;
    if opcode == "call" {
        let is_must_tail = tail.is_some_and(|word| word.text == "musttail");
        return parse_call(tokens, is_must_tail).map(Operation::Call);
    }
    let flags = tokens.flags();
    let is_ordered = flags.contains(&"atomic") || flags.contains(&"volatile");
    let after_comma = |tokens: &mut Tokens| tokens.expect(",").and_then(|()| tokens.value());
    Ok(match opcode {
        "load" => Operation::Load { is_ordered },
        "store" => Operation::Store {
            value: tokens.value()?,
            pointer: after_comma(&mut tokens)?,
            is_ordered,
        },
        "atomicrmw" if flags.contains(&"add") => Operation::AtomicAdd {
            pointer: tokens.value()?,
            amount: after_comma(&mut tokens)?,
        },
        // An `or` with zero is how the optimiser writes an addition of zero. clang 22 leaves such
        // counter updates in rocPRIM.
        "atomicrmw" if flags.contains(&"or") => {
            match (tokens.value()?, after_comma(&mut tokens)?) {
                (pointer, amount) if amount.as_int() == Some(0) => {
                    Operation::AtomicAdd { pointer, amount }
                }
                _ => Operation::Atomic,
            }
        }
        "atomicrmw" | "cmpxchg" | "fence" => Operation::Atomic,
        "add" if flags.contains(&"nsw") => {
            let left = tokens.value()?;
            tokens.expect(",")?;
            let right = tokens.value_of(left.ty.clone())?;
            Operation::SignedAdd(left, right)
        }
        "zext" => Operation::ZeroExtend(tokens.value()?),
        "addrspacecast" => Operation::Address {
            base: tokens.value()?,
            offset: Some(0),
        },
        "getelementptr" => {
            let (base, offset) = tokens.element_pointer()?;
            Operation::Address { base, offset }
        }
        "select" => {
            tokens.value()?;
            Operation::Select([after_comma(&mut tokens)?, after_comma(&mut tokens)?])
        }
        "phi" => Operation::Phi(parse_phi(tokens)?),
        "br" => {
            let targets = targets(tokens.clone())?;
            let condition = match (tokens.value()?, targets.len()) {
                (_, 1) => None,
                (condition, 2) if condition.ty == Type::Int(1) => Some(condition),
                _ => return Err("one target, or a condition and two"),
            };
            Operation::Branch { condition, targets }
        }
        "switch" => Operation::Switch(targets(tokens)?),
        "ret" => Operation::Return,
        _ if OTHER_TERMINATORS.contains(&opcode) => Operation::OtherTerminator(targets(tokens)?),
        _ => Operation::Other,
    })
}

fn targets(mut tokens: Tokens) -> Parsed<Vec<Label>> {
    let mut targets = Vec::new();
    while tokens.any(|token| token.text == "label") {
        targets.push(tokens.of_kind(Kind::Local).ok_or("a block")?.text.into());
    }
    Ok(targets)
}

fn parse_phi(mut tokens: Tokens) -> Parsed<Phi> {
    let ty = tokens.ty()?;
    let mut span = tokens.start()..tokens.start();
    let mut incoming = Vec::new();
    while tokens.eat("[") {
        let value = tokens.value_of(ty.clone())?;
        tokens.expect(",")?;
        let block = tokens.of_kind(Kind::Local).ok_or("a block")?;
        tokens.expect("]")?;
        incoming.push((value, block.text.into()));
        span.end = tokens.end();
        tokens.eat(",");
    }
    Ok(Phi { ty, incoming, span })
}

/// The arguments are the last round brackets: a type, an attribute or a callee may have some too.
fn parse_call(mut tokens: Tokens, is_must_tail: bool) -> Parsed<Call> {
    let (mut callee, mut arguments) = (Callee::Pointer, None);
    let is_attachment = |token: Token| token.kind == Kind::Metadata;
    while tokens.peek().is_some_and(|token| !is_attachment(token)) {
        let token = tokens.item()?;
        match (token.kind, token.text) {
            (Kind::Global, name) => callee = Callee::Global(bare(name).into()),
            (_, "asm") => {
                let has_effects = tokens.eat("sideeffect");
                let text = tokens.find(|token| token.kind == Kind::Quoted);
                let text = text.and_then(|text| unescape(bare(text.text)));
                let text = String::from_utf8_lossy(&text.ok_or("assembly")?).into();
                callee = Callee::Assembly { text, has_effects };
            }
            (_, "(") => {
                arguments = Some((token.start..tokens.end(), GroupSlot::parse(&mut tokens)))
            }
            _ => {}
        }
    }
    let (arguments, group) = arguments.ok_or("arguments")?;
    Ok(Call {
        callee,
        is_must_tail,
        arguments,
        group,
    })
}
