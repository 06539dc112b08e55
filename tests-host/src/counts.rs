//! Counters by function, read from `llvm-profdata merge --text`.

use std::collections::BTreeMap;

#[derive(Debug, PartialEq)]
pub struct Counts(pub BTreeMap<String, Vec<u64>>);

impl Counts {
    pub fn parse(text: &str) -> Self {
        let mut functions = BTreeMap::new();
        let lines: Vec<&str> = text.lines().collect();
        for (index, _) in (lines.iter().enumerate()).filter(|(_, line)| **line == "# Func Hash:") {
            let number = |line: &&str| line.parse::<u64>().expect("a number");
            let length = number(&lines[index + 3]) as usize;
            let values = lines[index + 5..][..length].iter().map(number).collect();
            functions.insert(lines[index - 1].to_owned(), values);
        }
        Self(functions)
    }

    /// The counters of the one function whose mangled name holds `part`.
    #[track_caller]
    pub fn of(&self, part: &str) -> &[u64] {
        let mut matches = self.0.iter().filter(|(name, _)| name.contains(part));
        match (matches.next(), matches.next()) {
            (Some((_, values)), None) => values,
            _ => panic!("not exactly one function matches `{part}` in {:?}", self.0),
        }
    }
}
