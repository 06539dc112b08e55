//! Changes to a function's instructions. They are collected while the function is only read, so
//! that every [`Place`] stays true, and then made at once.

use super::function::{Function, Place, is_numbered, our_name};
use super::instruction::Instruction;
use super::tokens::{self, Token};
use super::types::Type;
use super::value::{Value, list};
use crate::error::Error;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub(crate) struct Edits {
    /// The lines that go before each instruction, and under `None` before all of them.
    added: RefCell<HashMap<Option<Place>, Vec<String>>>,
    removed: HashSet<Place>,
    operands: HashMap<Place, Vec<(usize, Value)>>,
    next_name: Cell<u64>,
}

/// Adds instructions at one place, after those that were added there earlier. Anything longer than
/// a few is written as IR and linked in.
pub(crate) struct Builder<'a> {
    edits: &'a Edits,
    at: Option<Place>,
}

impl Edits {
    pub(crate) fn new(function: &Function) -> Self {
        Self {
            added: RefCell::default(),
            removed: HashSet::new(),
            operands: HashMap::new(),
            next_name: function.next_name().into(),
        }
    }

    pub(crate) fn before(&self, at: Place) -> Builder<'_> {
        let at = Some(at);
        Builder { edits: self, at }
    }

    /// Adds code ahead of everything else in the function.
    pub(crate) fn prologue(&self) -> Builder<'_> {
        let at = None;
        Builder { edits: self, at }
    }

    /// Removes an instruction. Nothing may use its result.
    pub(crate) fn remove(&mut self, at: Place) {
        self.removed.insert(at);
    }

    /// `place` counts as in [`Instruction::operands`].
    pub(crate) fn set_operand(&mut self, at: Place, place: usize, value: Value) {
        self.operands.entry(at).or_default().push((place, value));
    }

    pub(crate) fn apply(self, function: &mut Function) -> Result<(), Error> {
        function.set_next_name(self.next_name.get());
        let mut added = self.added.into_inner();
        let mut prologue = added.remove(&None).unwrap_or_default();
        for (number, block) in function.blocks.iter_mut().enumerate() {
            let mut notes = String::new();
            for (index, mut old) in std::mem::take(&mut block.instructions)
                .into_iter()
                .enumerate()
            {
                let place = Place {
                    block: number,
                    index,
                };
                for line in prologue.drain(..) {
                    block.instructions.push(Instruction::read(line + "\n")?);
                }
                if let Some(lines) = added.remove(&Some(place)) {
                    let ending = old.location() + "\n";
                    for line in lines {
                        block.instructions.push(Instruction::read(line + &ending)?);
                    }
                }
                for (place, value) in self.operands.get(&place).into_iter().flatten() {
                    old.set_operand(*place, value)?;
                }
                notes += &old.notes;
                if self.removed.contains(&place) {
                    // A numbered value leaves a dummy, since LLVM 18 refuses a gap in the numbers.
                    let Some(name) = old.result.clone().filter(|name| is_numbered(name)) else {
                        continue;
                    };
                    old.rewrite(format!("  {name} = add i64 0, 0\n"))?;
                }
                old.notes = std::mem::take(&mut notes);
                block.instructions.push(old);
            }
        }
        Ok(())
    }
}

impl Function {
    /// Leaves it to the compiler whether a `musttail` call takes the place of its caller.
    pub(crate) fn relax_tail_calls(&mut self) -> Result<(), Error> {
        let instructions = self
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.instructions);
        for call in instructions.filter(|at| at.call().is_some_and(|call| call.is_must_tail)) {
            call.rewrite(tokens::replace(&call.text, |token| {
                (token.text == "musttail").then(|| "tail".into())
            }))?;
        }
        Ok(())
    }
}

impl Builder<'_> {
    /// Adds the instruction `text`, whose result has the type `ty`.
    fn add_line(&self, ty: Type, text: String) -> Value {
        let number = self.edits.next_name.get();
        let result = Value::new(ty, our_name(number));
        let line = match result.ty {
            Type::Void => format!("  {text}"),
            _ => format!("  {} = {text}", result.text),
        };
        self.edits.next_name.set(number + 1);
        let mut added = self.edits.added.borrow_mut();
        added.entry(self.at).or_default().push(line);
        result
    }

    pub(crate) fn call(&self, returns: Type, name: &str, arguments: &[&Value]) -> Value {
        let text = format!("call {returns} @{name}({})", list(arguments));
        self.add_line(returns, text)
    }

    /// Computes the instruction's result here too, if it has one. `names` are those of earlier copies,
    /// which it reads in the place of their originals, and it adds its own.
    pub(crate) fn copy(&self, instruction: &Instruction, names: &mut HashMap<Rc<str>, Rc<str>>) {
        let Some(result) = &instruction.result else {
            return;
        };
        let renamed = |token: Token| Some(names.get(token.text)?.to_string());
        let text = tokens::replace(instruction.computation(), renamed);
        let copy = self.add_line(Type::Other("any".into()), text);
        names.insert(result.clone(), copy.text);
    }

    /// A slot on the stack, which lies in the address space `space`.
    pub(crate) fn allocate(&self, ty: &Type, space: u32) -> Value {
        let text = format!("alloca {ty}, addrspace({space})");
        self.add_line(Type::Pointer(space), text)
    }

    pub(crate) fn load(&self, ty: &Type, pointer: &Value) -> Value {
        self.add_line(ty.clone(), format!("load {ty}, {pointer}"))
    }

    pub(crate) fn store(&self, value: &Value, pointer: &Value) {
        self.add_line(Type::Void, format!("store {value}, {pointer}"));
    }

    pub(crate) fn atomic_or(&self, pointer: &Value, bits: &Value) {
        let text = format!("atomicrmw or {pointer}, {bits} monotonic");
        self.add_line(bits.ty.clone(), text);
    }

    pub(crate) fn add(&self, left: &Value, right: &Value) -> Value {
        self.add_line(left.ty.clone(), format!("add {left}, {}", right.text))
    }

    pub(crate) fn or(&self, left: &Value, right: &Value) -> Value {
        self.add_line(left.ty.clone(), format!("or {left}, {}", right.text))
    }

    pub(crate) fn is_zero(&self, value: &Value) -> Value {
        self.add_line(Type::Int(1), format!("icmp eq {value}, 0"))
    }

    /// Instructions without operands, which stay where they are put.
    pub(crate) fn assembly(&self, text: &str) {
        let call = format!(r#"call void asm sideeffect "{text}", ""()"#);
        self.add_line(Type::Void, call);
    }

    /// A pointer moved by some bytes.
    pub(crate) fn offset(&self, pointer: &Value, bytes: &Value) -> Value {
        self.add_line(
            pointer.ty.clone(),
            format!("getelementptr i8, {pointer}, {bytes}"),
        )
    }

    /// Truncates an integer or extends it with zeros, or moves a pointer to another address space.
    pub(crate) fn convert(&self, value: &Value, ty: Type) -> Value {
        let opcode = match (&value.ty, &ty) {
            (from, to) if from == to => return value.clone(),
            (Type::Int(from), Type::Int(to)) if from > to => "trunc",
            (Type::Int(_), _) => "zext",
            _ => "addrspacecast",
        };
        let text = format!("{opcode} {value} to {ty}");
        self.add_line(ty, text)
    }
}
