//! Holds the example of `README.md` true: its tables must be what the rewrite makes of its IR.

use crate::ir::{Module, Value};
use crate::tests::settings;
use gpu_pgo_contract::counting::Mode;
use gpu_pgo_contract::spread::{self, Header, Section, Term};

const TEXT: &str = include_str!("README.md");

fn rewritten() -> Module {
    let (_, rest) = TEXT.split_once("```llvm").unwrap();
    let (ir, _) = rest.split_once("```").unwrap();
    let rewritten = crate::rewrite(ir, &settings(Mode::Fast, "1"));
    Module::read(&rewritten.unwrap().unwrap().ir).unwrap()
}

/// The rows of the table whose heading starts so, with the code in them as plain text.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let lines = TEXT.lines().skip_while(|line| !line.starts_with(heading));
    let rows = lines.skip(2).map_while(|line| line.strip_prefix('|'));
    let plain = |entry: &'static str| entry.trim_matches([' ', '`']);
    Vec::from_iter(rows.map(|row| row.split_terminator('|').map(plain).collect()))
}

struct Description {
    header: Header,
    /// The names of the functions.
    owners: Vec<String>,
    terms: Vec<Term>,
}

fn description() -> Description {
    let module = rewritten();
    let mut variables = module.variables().map(|(_, variable)| variable);
    let variable = variables.find(|each| each.section == spread::SECTION);
    let [header, _, addresses, terms] = &variable.unwrap().elements().unwrap()[..] else {
        panic!("a description has four parts");
    };
    let [header, terms] = [header, terms].map(|part| part.to_bytes().unwrap());
    let addresses = addresses.elements().unwrap();
    let owner = |counters: &Value| counters.as_global().unwrap().replace("__profc_", "");
    Description {
        header: Header::decode(&header.try_into().unwrap()).unwrap(),
        owners: addresses.iter().step_by(2).map(owner).collect(),
        terms: terms.as_chunks().0.iter().map(Term::decode).collect(),
    }
}

#[test]
fn the_calls_are_those_of_the_text() {
    let module = rewritten();
    let (_, kernel) = module.function_named("example").unwrap();
    let calls = kernel.places().filter_map(|at| {
        let called = kernel[at].called_name()?.strip_prefix("gpu_pgo.")?;
        let block = &kernel.blocks[at.block].label[1..];
        let is_new = block.starts_with("gpu_pgo.");
        Some([if is_new { "exit" } else { block }, called])
    });
    // The text has the blocks in the order in which they run.
    let mut calls = Vec::from_iter(calls);
    calls.sort_by_key(|&[block, _]| block == "end");
    let stated = table("| Block | Call").into_iter();
    assert_eq!(calls, Vec::from_iter(stated.map(|row| [row[0], row[1]])));
}

#[test]
fn the_cells_and_terms_are_those_of_the_text() {
    let Description {
        header,
        owners,
        terms,
    } = description();
    let counter = |term: &Term| format!("{}[{}]", owners[term.owner as usize], term.index);
    let row = |term: &Term| {
        vec![
            counter(term),
            term.cell.to_string(),
            term.factor.to_string(),
        ]
    };
    assert_eq!(
        Vec::from_iter(terms.iter().map(row)),
        table("| Counter | Cell")
    );

    let tallies = terms.chunk_by(|one, next| one.cell == next.cell);
    let tallies = tallies.map(|terms| {
        let worth = terms.iter().map(|term| match term.factor {
            1 => format!("`{}`", counter(term)),
            factor => format!("{factor} × `{}`", counter(term)),
        });
        let worth = Vec::from_iter(worth).join(", ").trim_matches('`').into();
        [
            worth,
            format!("{} and {}", terms[0].cell, terms[0].cell + 1),
        ]
    });
    let stated = Vec::from_iter(table("| Tally").iter().map(|row| [row[2], row[4]]));
    assert_eq!(Vec::from_iter(tallies), stated);
    assert_eq!(header.cells as usize, 2 * stated.len());
}

#[test]
fn the_cells_of_the_text_fold_to_its_counts() {
    const COPIES: u64 = 0x1000;
    const ARRAYS: u64 = 0x100;
    /// Each owner has room for three counters.
    const ARRAY_SIZE: usize = 3 * 8;
    let Description {
        header,
        owners,
        terms,
    } = description();
    // What a linker would make of it. Both sections are at the same address, which the fold cannot tell.
    let arrays = (0..owners.len()).flat_map(|owner| [ARRAYS + (owner * ARRAY_SIZE) as u64; 2]);
    let mut linked = header.encode().to_vec();
    linked.extend(
        [COPIES]
            .into_iter()
            .chain(arrays)
            .flat_map(u64::to_le_bytes),
    );
    linked.extend(terms.iter().flat_map(Term::encode));

    let cells = table("| Cell | 0").remove(0).into_iter().skip(1);
    let cells = Vec::from_iter(cells.flat_map(|cell| cell.parse::<u64>().unwrap().to_le_bytes()));
    let mut read = |address, copies: &mut [u8]| {
        copies[..cells.len()].copy_from_slice(&cells);
        address == COPIES
    };
    let mut sections = [(); 2].map(|()| vec![0; owners.len() * ARRAY_SIZE]);
    let [totals, uniform] = sections.each_mut().map(|bytes| Section {
        address: ARRAYS,
        bytes,
    });
    spread::fold(&linked, totals, uniform, &mut read).unwrap();

    let counters = [(0, 0), (0, 1), (0, 2), (1, 0)].map(|(owner, index)| {
        let counts = sections.iter().map(|bytes| {
            let count = bytes[owner * ARRAY_SIZE..].as_chunks().0[index];
            u64::from_le_bytes(count).to_string()
        });
        let name = format!("{}[{index}]", owners[owner]);
        Vec::from_iter([name].into_iter().chain(counts))
    });
    assert_eq!(counters.to_vec(), table("| Counter | Total"));
}
