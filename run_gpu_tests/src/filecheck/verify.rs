//! Walks the input, directive by directive.

use super::directive::{Directive, Kind, Step};
use super::options::Options;
use super::search::search;
use super::variables::Variables;
use std::ops::Range;
use std::rc::Rc;

#[derive(Debug)]
pub struct Mismatch {
    pub check_line: usize,
    pub input_line: usize,
    pub message: String,
}

type Verdict<T> = Result<T, Mismatch>;

pub fn verify(steps: &[Step], input: &[u8], options: &Options) -> Verdict<()> {
    let variables = options.variables.clone();
    let mut verifier = Verifier {
        input,
        variables,
        ignore_case: options.ignore_case,
    };
    fn label(step: &Step) -> Option<&Directive> {
        step.ordered
            .as_ref()
            .filter(|directive| directive.kind == Kind::Label)
    }

    // Labels are found first, and fence in the directives between them.
    let mut position = 0;
    for (index, section) in steps
        .split_inclusive(|step| label(step).is_some())
        .enumerate()
    {
        let end = match section.last().and_then(label) {
            Some(label) => verifier.expect(label, position..input.len())?.end,
            None => input.len(),
        };
        if index > 0 && options.scoped_variables {
            verifier.variables.forget_local();
        }
        for step in section {
            position = verifier.step(step, position..end)?;
        }
        position = end;
    }
    Ok(())
}

struct Verifier<'a> {
    input: &'a [u8],
    variables: Variables,
    ignore_case: bool,
}

impl Verifier<'_> {
    /// Returns where the next step starts.
    fn step(&mut self, step: &Step, region: Range<usize>) -> Verdict<usize> {
        let mut position = region.start;
        let mut excluded: &[Rc<Directive>] = &[];
        for group in step.unordered.chunk_by(|one, next| one.kind == next.kind) {
            if group[0].kind == Kind::Not {
                excluded = group;
            } else {
                let covered = self.in_any_order(group, position..region.end)?;
                self.exclude(std::mem::take(&mut excluded), position..covered.start)?;
                position = covered.end;
            }
        }
        let found = match &step.ordered {
            Some(directive) => self.in_order(directive, position..region.end)?,
            None => region.end..region.end,
        };
        self.exclude(excluded, position..found.start)?;
        Ok(found.end)
    }

    fn in_order(&mut self, directive: &Directive, region: Range<usize>) -> Verdict<Range<usize>> {
        let mut found = self.expect(directive, region.clone())?;
        if directive.kind == Kind::Empty {
            found.start += 1;
        }
        let skipped_lines = line_breaks(&self.input[region.start..found.start]);
        match directive.kind {
            Kind::Next | Kind::Empty if skipped_lines != 1 => {
                return Err(self.mismatch(directive, found.start, "not on the next line"));
            }
            Kind::Same if skipped_lines != 0 => {
                return Err(self.mismatch(directive, found.start, "not on the same line"));
            }
            Kind::Times(count) => {
                for _ in 1..count {
                    let next = self.expect(directive, found.end..region.end)?;
                    // An empty match here would be found again every time.
                    if std::mem::replace(&mut found.end, next.end) == next.end {
                        break;
                    }
                }
            }
            _ => {}
        }
        Ok(found)
    }

    /// Matches each directive where no earlier one of the group did. Returns the span of them all.
    fn in_any_order(
        &mut self,
        group: &[Rc<Directive>],
        region: Range<usize>,
    ) -> Verdict<Range<usize>> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        for directive in group {
            let mut found = self.expect(directive, region.clone())?;
            let mut index = 0;
            while let Some(other) = taken.get(index).filter(|other| other.start < found.end) {
                if found.start < other.end {
                    found = self.expect(directive, other.end..region.end)?;
                }
                index += 1;
            }
            taken.insert(index, found);
        }
        Ok(taken[0].start..taken[taken.len() - 1].end)
    }

    fn exclude(&mut self, directives: &[Rc<Directive>], region: Range<usize>) -> Verdict<()> {
        for directive in directives {
            if let Some(found) = self.find(directive, region.clone())? {
                return Err(self.mismatch(
                    directive,
                    found.start,
                    "excluded string found in input",
                ));
            }
        }
        Ok(())
    }

    fn expect(&mut self, directive: &Directive, region: Range<usize>) -> Verdict<Range<usize>> {
        self.find(directive, region.clone())?.ok_or_else(|| {
            self.mismatch(
                directive,
                region.start,
                "expected string not found in input",
            )
        })
    }

    fn find(
        &mut self,
        directive: &Directive,
        region: Range<usize>,
    ) -> Verdict<Option<Range<usize>>> {
        let haystack = &self.input[region.clone()];
        match search(
            &directive.pieces,
            haystack,
            &mut self.variables,
            self.ignore_case,
        ) {
            Ok(found) => {
                Ok(found.map(|found| region.start + found.start..region.start + found.end))
            }
            Err(error) => Err(self.mismatch(directive, region.start, &format!("{error:#}"))),
        }
    }

    fn mismatch(&self, directive: &Directive, position: usize, problem: &str) -> Mismatch {
        Mismatch {
            check_line: directive.line,
            input_line: 1 + self.input[..position]
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count(),
            message: format!("{problem}\n  {}", directive.spelling),
        }
    }
}

fn line_breaks(text: &[u8]) -> usize {
    text.iter()
        .filter(|&&byte| byte == b'\n' || byte == b'\r')
        .count()
}
