//! Names for the instances of a template, whose whole names can take kilobytes and differ in one digit.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::text::shortened;

/// Longer names lose the arguments that all instances share.
const COMFORTABLE_LENGTH: usize = 90;
/// What is still longer then is cut off.
const MOST_CHARACTERS: usize = 160;
const ELLIPSIS: &str = "…";
/// Stands for an argument in [`split`], and is in no name.
const HOLE: char = '\0';

/// Short names for all the instances of one function.
pub fn of_instances(full_names: &[&str]) -> Vec<String> {
    let mut names = Vec::from_iter(full_names.iter().map(|name| with_template_arguments(name)));
    if HashSet::<&String>::from_iter(&names).len() < names.len() {
        names = full_names.iter().map(|&name| name.to_owned()).collect();
    }
    if names.len() > 1 && names.iter().any(|name| name.len() > COMFORTABLE_LENGTH) {
        names = differences(&Vec::from_iter(names.iter().map(String::as_str)));
    }
    names
        .iter()
        .map(|name| shortened(name, MOST_CHARACTERS))
        .collect()
}

/// The names, with an ellipsis for each argument that is the same in all names of that outline.
fn differences(names: &[&str]) -> Vec<String> {
    let parts = Vec::from_iter(names.iter().map(|name| split(name)));
    let mut alike: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, (outline, _)) in parts.iter().enumerate() {
        alike.entry(outline).or_default().push(index);
    }
    let mut results = vec![String::new(); names.len()];
    for (outline, members) in alike {
        for (position, text) in outline.split(HOLE).enumerate() {
            let arguments = Vec::from_iter(
                members
                    .iter()
                    .filter_map(|&index| parts[index].1.get(position).copied()),
            );
            let shown = match arguments.iter().all(|argument| *argument == arguments[0]) {
                true => vec![ELLIPSIS.to_owned(); arguments.len()],
                false => differences(&arguments),
            };
            for (member, &index) in members.iter().enumerate() {
                let argument = shown.get(member).map_or("", String::as_str);
                if !(text == ", " && argument == ELLIPSIS && results[index].ends_with(ELLIPSIS)) {
                    results[index].extend([text, argument]);
                }
            }
        }
    }
    results
}

/// The name with a [`HOLE`] for each of its outermost template arguments, and those arguments.
fn split(name: &str) -> (String, Vec<&str>) {
    let (mut outline, mut arguments) = (String::new(), Vec::new());
    let (mut depth, mut start) = (0usize, 0);
    for (index, c) in name.char_indices() {
        if depth == 1 && (c == '>' || name[index..].starts_with(", ")) {
            arguments.push(&name[start..index]);
            outline.push(HOLE);
            start = index;
        }
        match c {
            '<' if depth == 0 && !name[..index].trim_end_matches('<').ends_with("operator") => {
                outline += &name[start..=index];
                (depth, start) = (1, index + 1);
            }
            ',' if start == index && depth == 1 && name[index..].starts_with(", ") => {
                outline += ", ";
                start = index + 2;
            }
            '<' | '(' if depth > 0 => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (outline + &name[start..], arguments)
}

/// The qualified name and its template arguments, which lose their namespaces and numbers' types.
fn with_template_arguments(name: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\(anonymous namespace\)::|\((?:unsigned )?(?:int|long|long long|short)\)(\d)")
            .expect("the pattern is valid")
    });
    let name = NOISE.replace_all(name, "$1");
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut kept, mut rest) = (String::new(), &*name);
    // Between parentheses, < and > may be operators.
    let (mut brackets, mut parentheses) = (0usize, 0usize);
    while let Some(c) = rest.chars().next() {
        let is_outermost = brackets == 0 && parentheses == 0;
        let mut length = c.len_utf8();
        match c {
            'o' if is_outermost
                && !kept.ends_with(is_word)
                && let Some(operator) = operator_at(rest) =>
            {
                kept += operator;
                length = operator.len();
            }
            '(' | ')' => {
                parentheses = parentheses.saturating_add_signed(if c == '(' { 1 } else { -1 });
                kept.extend((brackets > 0).then_some(c));
            }
            _ if parentheses > 0 && brackets == 0 => {}
            '<' | '{' | '>' | '}' if parentheses == 0 => {
                brackets = brackets.saturating_add_signed(if "<{".contains(c) { 1 } else { -1 });
                kept.push(c);
            }
            ' ' if rest.starts_with(" >") || rest.starts_with(" <") => {}
            ' ' if is_outermost => {
                let word = rest[1..].split([' ', ':']).next().unwrap_or_default();
                match word {
                    "const" | "volatile" | "&" | "&&" => length += word.len(),
                    // What came before was the return type.
                    _ => kept.clear(),
                }
            }
            ':' if brackets > 0
                && kept.ends_with(is_word)
                && rest
                    .strip_prefix("::")
                    .is_some_and(|rest| rest.starts_with(is_word)) =>
            {
                kept.truncate(kept.trim_end_matches(is_word).len());
                length = 2;
            }
            _ => kept.push(c),
        }
        rest = &rest[length..];
    }
    kept
}

/// `operator()`, `operator<<` or `operator ` of `operator bool`, if the text starts with one.
fn operator_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("operator")?;
    let symbols = || rest.trim_start_matches(|c| "<>=-".contains(c));
    let rest = (rest.strip_prefix("()").or(rest.strip_prefix(' '))).unwrap_or_else(symbols);
    Some(&text[..text.len() - rest.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_keeps_its_template_arguments() {
        for (name, expected) in [
            (
                "void lib::scan<int, lib::plus<int> >(int*, lib::pair<int, int>)",
                "lib::scan<int, plus<int>>",
            ),
            (
                "std::enable_if<(3>2), unsigned int>::type f<3>(int (*)(int))",
                "f<3>",
            ),
            (
                "Tile<lib::Mode::fast>::operator<(int) const &",
                "Tile<fast>::operator<",
            ),
            ("Tile<4>::operator bool() const", "Tile<4>::operator bool"),
            (
                "void each<main::{lambda(int)#1}>(int)",
                "each<main::{lambda(int)#1}>",
            ),
            (
                "f<char>(int)::{lambda(int)#2}::operator()(int) const",
                "f<char>::{lambda(int)#2}::operator()",
            ),
            ("scale", "scale"),
        ] {
            assert_eq!(of_instances(&[name]), [expected]);
        }
    }

    #[test]
    fn instances_keep_what_sets_them_apart() {
        let config = "Config, ".repeat(20);
        let names = [
            "1, {}pair<T, int>",
            "(unsigned int)2, {}pair<T, int>",
            "2, {}pair<T, char>",
            "2, {}List<T>",
        ]
        .map(|arguments| format!("void Sort<T>::run<{}>()", arguments.replace("{}", &config)));
        assert_eq!(
            of_instances(&names.each_ref().map(String::as_str)),
            [
                "1, …, pair<…, int>",
                "2, …, pair<…, int>",
                "2, …, pair<…, char>",
                "2, …, List<…>"
            ]
            .map(|arguments| format!("Sort<…>::run<{arguments}>"))
        );
        let names = ["void f<a::T>()", "void f<b::T>()"];
        assert_eq!(of_instances(&names), names);
    }
}
