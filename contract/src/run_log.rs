//! What the processes under `gpu-pgo run` tell it, so that it can say what became of their counts.
//!
//! `run` makes the file, and each process appends whole records to it: a letter, the process, a
//! space, the subject and a zero byte. A reader passes over what it does not understand.

/// What a process says. Each but the last two comes once, and again only after `Ended`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A module that is linked with the runtime has started. The subject is its path.
    Started,
    /// It has begun to use a GPU. The subject is the path of its executable.
    UsedGpu,
    /// Its counts have been written. One that was killed, crashed or called `exec` never says this.
    Ended,
    /// Its profiles go outside the log's folder. The subject is the absolute path of a host profile,
    /// in which the signature of `%m` may be given as 0.
    WritesElsewhere,
    /// The subject is a warning that it has also written to its stderr, which a test runner may hide.
    Warned,
}

const LETTERS: [(Kind, u8); 5] = [
    (Kind::Started, b'S'),
    (Kind::UsedGpu, b'G'),
    (Kind::Ended, b'E'),
    (Kind::WritesElsewhere, b'P'),
    (Kind::Warned, b'W'),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub kind: Kind,
    /// `PID@HOST`, without spaces.
    pub process: &'a str,
    /// Has no zero byte.
    pub subject: &'a [u8],
}

impl Record<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let letter = LETTERS.iter().filter(|(kind, _)| *kind == self.kind);
        let mut bytes = Vec::from_iter(letter.map(|&(_, letter)| letter));
        bytes.extend([self.process.as_bytes(), b" ", self.subject, b"\0"].concat());
        bytes
    }
}

pub fn decode(log: &[u8]) -> impl Iterator<Item = Record<'_>> {
    log.split_inclusive(|&byte| byte == 0).filter_map(|record| {
        let (first, rest) = record.strip_suffix(b"\0")?.split_first()?;
        let (process, subject) = rest.split_at(rest.iter().position(|&byte| byte == b' ')?);
        Some(Record {
            kind: LETTERS.iter().find(|(_, letter)| letter == first)?.0,
            process: str::from_utf8(process).ok()?,
            subject: &subject[1..],
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_back_from_among_torn_and_unknown_ones() {
        let records = LETTERS.map(|(kind, _)| Record {
            kind,
            process: "12@node",
            subject: b"/a b/caf\xe9\n",
        });
        let mut log = b"X1@later kind\0\0torn\0".to_vec();
        log.extend(records.iter().flat_map(Record::encode));
        log.extend(b"S13@node /unfinished");
        assert_eq!(Vec::from_iter(decode(&log)), records);
    }
}
