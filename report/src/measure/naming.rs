//! Which instances are one function, and which symbols are one instance.

use std::collections::{HashMap, HashSet};

use super::demangle::plain_symbol;
use super::files::FileId;
use crate::model::Span;
use crate::model::coverage::FunctionId;

/// How demanglers spell a type that has no name.
const UNNAMED: [&str; 5] = ["{lambda", "'lambda", "$_", "{unnamed", "'unnamed"];
const ANONYMOUS: &str = "(anonymous namespace)::";
/// Their angles open no list of template arguments. The longer come first.
const OPERATORS: [&str; 11] = [
    "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">",
];

/// Numbers the functions that are made of one text: by a macro, or by a file that is included twice.
#[derive(Default)]
pub struct FunctionIds(HashMap<(FileId, Span), HashMap<String, u32>>);

impl FunctionIds {
    /// `definition` is that of the macro which the span lies in.
    pub fn get(
        &mut self,
        file: FileId,
        span: Span,
        name: &str,
        definition: Option<&str>,
    ) -> FunctionId {
        let known = self.0.entry((file, span)).or_default();
        let next = known.len() as u32;
        let ordinal = *known.entry(distinction(name, definition)).or_insert(next);
        FunctionId { span, ordinal }
    }
}

/// What all instances of one function share, and no other function of the same text does.
fn distinction(name: &str, definition: Option<&str>) -> String {
    match definition {
        Some(text) if text.contains("template<>") || !is_template(name) => name.to_owned(),
        Some(_) => stem(name),
        None if name.starts_with("_Z") || is_unnamed(name) || is_template(name) => String::new(),
        None => stem(name),
    }
}

/// Each character that is in no brackets, with the outermost opening ones.
fn outside_brackets(name: &str) -> String {
    let mut name = name.replace(ANONYMOUS, "");
    if name.contains("operator") {
        for (number, operator) in OPERATORS.iter().enumerate() {
            name = name.replace(
                &format!("operator{operator}"),
                &format!("operator#{number}"),
            );
        }
    }
    let mut depth = 0usize;
    name.retain(|letter| {
        let is_outside = depth == 0;
        match letter {
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outside
    });
    name
}

/// Whether it, or a class or function around it, has template arguments.
pub fn is_template(name: &str) -> bool {
    outside_brackets(name).contains('<')
}

/// The qualified name, without the type before it and any arguments.
fn stem(name: &str) -> String {
    let outside = outside_brackets(name).replace('<', "");
    let declaration = outside.split('(').next().unwrap_or_default();
    declaration
        .split_whitespace()
        .next_back()
        .unwrap_or_default()
        .to_owned()
}

/// The names of the functions whose lambdas belong to one unit, as those of an inline function do not.
pub struct LambdaOwners(HashSet<String>);

fn is_unnamed(name: &str) -> bool {
    UNNAMED.iter().any(|sign| name.contains(sign))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

impl LambdaOwners {
    /// Takes each function's symbol and name. The symbol of a unit's own function starts with its file.
    pub fn among<'a>(functions: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let lambdas =
            functions.filter(|(symbol, name)| symbol.contains([':', ';']) && is_unnamed(name));
        let owners =
            lambdas.filter_map(|(_, name)| Some(words(&stem(name)).next_back()?.to_owned()));
        Self(
            owners
                .chain(["main".to_owned()])
                .filter(|owner| owner != "lambda")
                .collect(),
        )
    }

    /// The key of an instance. A template that is given a type of a unit's own is another instance in
    /// each unit, though the symbols are the same.
    pub fn instance_key(&self, symbol: &str, name: &str, unit: &str) -> String {
        let plain = plain_symbol(symbol);
        let arguments = name
            .split_once('<')
            .and_then(|(_, rest)| rest.rsplit_once('>'));
        let has_own_type = arguments.is_some_and(|(arguments, _)| {
            arguments.contains(ANONYMOUS)
                || (is_unnamed(arguments) && words(arguments).any(|word| self.0.contains(word)))
        });
        match has_own_type {
            true => format!("{unit}:{plain}"),
            false => plain.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_are_one_function_and_what_a_macro_makes_is_not() {
        let (plain, special) = (Some("#defineMAKE(name)"), Some("#defineMAKE(T)template<>"));
        for (left, right, definition, is_one) in [
            ("int f<int>(int)", "float f<float>(float)", None, true),
            (
                "main::$_0::operator()() const",
                "main::{lambda()#1}::operator()() const",
                None,
                true,
            ),
            ("operator==(A<int>)", "operator==(A<char>)", None, true),
            ("one::f(int)", "two::f(int)", None, false),
            (
                "int A<int>::f<1>(int)",
                "B<C> A<char>::f<2>(char)",
                plain,
                true,
            ),
            ("int f<int>(int)", "int g<int>(int)", plain, false),
            ("f(A<int>)", "f(A<char>)", plain, false),
            ("operator<(A, A)", "operator<(B, B)", plain, false),
            ("int f<int>(int)", "int f<char>(char)", special, false),
        ] {
            assert_eq!(
                distinction(left, definition) == distinction(right, definition),
                is_one,
                "{left}"
            );
        }
    }

    #[test]
    fn a_units_own_lambda_makes_an_instance_its_own() {
        let functions = [
            (
                "a.hip:_Z1",
                "tests::run()::{lambda(int)#1}::operator()(int) const",
            ),
            ("_Z2", "shared()::{lambda(int)#1}::operator()(int) const"),
        ];
        let owners = LambdaOwners::among(functions.into_iter());
        let key = |argument: &str| {
            owners.instance_key("_Z3.intern.1", &format!("void each<{argument}>()"), "a")
        };
        assert_eq!(
            [
                "tests::run()::{lambda(int)#1}",
                "main::$_0",
                "(anonymous namespace)::A"
            ]
            .map(key),
            ["a:_Z3"; 3]
        );
        assert_eq!(["shared()::{lambda(int)#1}", "run"].map(key), ["_Z3"; 2]);
    }
}
