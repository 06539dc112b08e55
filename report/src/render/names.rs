//! Function names that fit in a table, or that a format needs to be unique.

use std::collections::{HashMap, HashSet};

use crate::text::printable;

/// The qualified name alone, without return type, template arguments or parameters.
pub fn brief(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let (mut brief, mut depth, mut rest) = (String::new(), 0usize, name.as_str());
    while let Some(c) = rest.chars().next() {
        let is_in_operator = brief
            .trim_end_matches(|c: char| "<>=-".contains(c))
            .ends_with("operator");
        match c {
            '(' if depth == 0 && brief.ends_with("operator") && rest.starts_with("()") => {
                brief += "()"
            }
            '<' | '>' if depth == 0 && is_in_operator => brief.push(c),
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => brief.push(c),
            _ => {}
        }
        rest = &rest[c.len_utf8()..];
    }
    let brief = brief.replace(" const", "");
    let qualified_end = brief.find("operator").unwrap_or(brief.trim_end().len());
    brief[brief[..qualified_end]
        .rfind(' ')
        .map_or(0, |space| space + 1)..]
        .trim_end()
        .to_owned()
}

pub fn has_lambda(name: &str) -> bool {
    name.contains("{lambda(") || name.contains("'lambda")
}

/// The names, printable, with each repeat of one changed by `numbered` from 2 on.
pub fn unique(
    names: impl Iterator<Item = String>,
    numbered: impl Fn(&str, usize) -> String,
) -> Vec<String> {
    let (mut taken, mut repeats) = (HashSet::new(), HashMap::new());
    let unique = |name: String| {
        let name = printable(&name).into_owned();
        let mut unique = name.clone();
        while !taken.insert(unique.clone()) {
            let number = repeats.entry(name.clone()).or_insert(1);
            *number += 1;
            unique = numbered(&name, *number);
        }
        unique
    };
    names.map(unique).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_name_is_the_qualified_name() {
        for (name, expected) in [
            (
                "void lib::scan<int, lib::plus<int> >(int*, unsigned long)",
                "lib::scan",
            ),
            ("(anonymous namespace)::Tile<4>::load() const", "Tile::load"),
            (
                "lib::less<int>::operator()(int, int) const",
                "lib::less::operator()",
            ),
            ("Key::operator<(Key const&) const", "Key::operator<"),
            ("Key::operator bool() const", "Key::operator bool"),
            ("main", "main"),
        ] {
            assert_eq!(brief(name), expected);
        }
    }

    #[test]
    fn a_numbered_name_is_not_taken_either() {
        let names = ["f", "f.2", "f", "f"].map(str::to_owned).into_iter();
        assert_eq!(
            unique(names, |name, number| format!("{name}.{number}")),
            ["f", "f.2", "f.3", "f.4"]
        );
    }
}
