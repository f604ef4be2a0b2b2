//! Reads what `nvidia-smi topo -m` prints, as people paste it.

use regex_lite::Regex;

use super::SimulateError;
use super::snapshot::{Entry, Snapshot};
use crate::limits;
use crate::machine::{CpuList, Link};

const AFFINITY_COLUMNS: [&str; 3] = ["cpu affinity", "numa affinity", "gpu numa id"];
const PASTE_AGAIN: &str = "save the whole output of `nvidia-smi topo -m` again";

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

struct Header<'a> {
    gpus: Vec<u32>,
    nics: Vec<&'a str>,
    /// Those of [`AFFINITY_COLUMNS`] that this driver prints.
    affinity: Vec<&'static str>,
}

struct Row<'a> {
    line: Line<'a>,
    /// To each GPU, then to each NIC.
    links: Vec<Option<Link>>,
    /// The rest of the line, with the blanks that lead it.
    affinity: &'a str,
}

pub fn read(text: &str) -> Result<Snapshot, SimulateError> {
    let text = undecorated(text);
    let mut lines = (text.lines().zip(1..))
        .map(|(text, number)| Line { number, text })
        .filter(|line| line.text.contains(char::is_alphanumeric));
    let mut last =
        lines.find(|line| line.is_header() || line.is_row()).ok_or(SimulateError::Unrecognized)?;
    if last.is_row() {
        return Err(last.refuse("this row has no header above it"));
    }
    let header = Header::read(last)?;

    let mut lines = lines.peekable();
    let gpu_names = header.gpus.iter().map(|index| format!("GPU{index}"));
    let names: Vec<_> = gpu_names.chain(header.nics.iter().map(|&nic| nic.into())).collect();
    let mut rows = Vec::new();
    for (column, name) in names.iter().enumerate() {
        match lines.next_if(|line| line.first_word().eq_ignore_ascii_case(name)) {
            Some(line) => rows.push(Row::read(line, column, &names)?),
            // People leave out the rows of the NICs, which say nothing new about the GPUs.
            None if column == header.gpus.len() => break,
            None => {
                let ends = format!("the table ends here, with no row for {name:?}");
                let differs = format!("the row for {name:?} should be here");
                return Err(lines.peek().map_or(last.refuse(ends), |line| line.refuse(differs)));
            }
        }
        last = rows[column].line;
    }
    rows.truncate(header.gpus.len());

    let mut nics: Vec<String> = header.nics.iter().map(|&nic| nic.into()).collect();
    for line in lines {
        if line.is_header() {
            let problem = "a second table begins here; keep one machine to a file".into();
            return Err(SimulateError::Line { line: line.number, problem });
        } else if line.is_row() {
            return Err(line.refuse("this row is repeated, out of order, or not in the header"));
        } else if let Some((label, name)) = line.text.split_once(':')
            && let Some(nic) = header.nics.iter().position(|&nic| nic == label.trim())
        {
            nics[nic] = name.trim().into();
            if nics[nic].is_empty() {
                return Err(line.refuse("the NIC's name is cut off"));
            }
        }
    }

    let all_short = rows.len() > 1 && rows.iter().all(|row| row.is_short(&header));
    let entries = rows.iter().zip(&header.gpus);
    let devices = entries.map(|(row, &index)| row.entry(index, &header, all_short));
    let halves = rows.iter().map(|row| row.links.split_at(header.gpus.len()));
    let (links, nic_links) = halves.map(|(gpus, nics)| (gpus.to_vec(), nics.to_vec())).unzip();
    Ok(Snapshot {
        devices: devices.collect::<Result<_, _>>()?,
        links: Some(links),
        nics: Some(nics),
        nic_links: Some(nic_links),
        ..Snapshot::default()
    })
}

/// Without colour codes, whole or in remnants, and without Markdown's quotes, rules and fences.
fn undecorated(text: &str) -> String {
    let colour = Regex::new(r"(?:\x1b|\^\[|␛|\\e|\\033|\\x1b|\x{fffd})?\[[0-9;]*m");
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace(['>', '|', '`'], " ");
    let colour = colour.expect("the pattern is valid");
    text.split_inclusive('\n')
        .map(|line| if line.contains('[') { colour.replace_all(line, "") } else { line.into() })
        .collect()
}

/// The first word, and all that follows it.
fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

/// Takes `GPU<n>` off the front. Some drivers print the next name with no blank between.
fn split_gpu(text: &str) -> Option<(u32, &str)> {
    let (word, rest) = text.trim_start().split_at_checked(3)?;
    let digits = rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len());
    let index = rest[..digits].parse().ok().filter(|_| word.eq_ignore_ascii_case("GPU"))?;
    Some((index, &rest[digits..]))
}

impl Line<'_> {
    fn refuse(self, problem: impl std::fmt::Display) -> SimulateError {
        SimulateError::Line { line: self.number, problem: format!("{problem}; {PASTE_AGAIN}") }
    }

    fn first_word(&self) -> &str {
        split_word(self.text).0
    }

    fn is_row(&self) -> bool {
        let mut cells = self.text.split_whitespace().skip(1);
        let is_link = |cell: &str| cell.parse::<Link>().is_ok();
        cells.next().is_some_and(is_link)
            && (split_gpu(self.text).is_some() || cells.next().is_some_and(is_link))
    }

    fn is_header(&self) -> bool {
        // A remark may begin with a GPU's name too.
        let has_titles = |(_, rest): (u32, &str)| {
            let next = split_word(rest).0;
            ["", "CPU"].iter().any(|title| next.eq_ignore_ascii_case(title))
                || next.ends_with(|letter: char| letter.is_ascii_digit())
        };
        split_gpu(self.text).is_some_and(has_titles) && !self.is_row()
    }
}

impl<'a> Header<'a> {
    fn read(line: Line<'a>) -> Result<Self, SimulateError> {
        let (mut gpus, mut rest) = (Vec::new(), line.text);
        while let Some((index, after)) = split_gpu(rest) {
            gpus.push(index);
            rest = after;
        }
        let is_nic = |word: &&str| {
            !["CPU", "NUMA", "GPU"].iter().any(|column| word.eq_ignore_ascii_case(column))
        };
        let nics: Vec<_> = rest.split_whitespace().take_while(is_nic).collect();
        for (count, most, kind) in
            [(gpus.len(), limits::DEVICES, "GPUs"), (nics.len(), limits::NICS, "NICs")]
        {
            if count > most {
                let problem = format!("the header names {count} {kind}; give at most {most}");
                return Err(SimulateError::Line { line: line.number, problem });
            }
        }
        if !gpus.is_sorted_by(|one, next| one < next) {
            return Err(line.refuse("the GPUs of the header are not in rising order"));
        }
        let titles: Vec<_> = rest.split_whitespace().skip(nics.len()).collect();
        let titles = titles.join(" ").to_ascii_lowercase();
        let affinity = AFFINITY_COLUMNS.into_iter().filter(|it| titles.contains(it)).collect();
        Ok(Self { gpus, nics, affinity })
    }
}

impl<'a> Row<'a> {
    fn read(line: Line<'a>, own_column: usize, names: &[String]) -> Result<Self, SimulateError> {
        let (mut links, mut rest) = (Vec::new(), split_word(line.text).1);
        for (column, name) in names.iter().enumerate() {
            let (cell, after) = split_word(rest);
            let refuse = |problem: &str| line.refuse(format!("under {name:?}, {problem}"));
            let link = match cell {
                "" => return Err(refuse("the row has ended")),
                "N/A" => None,
                label => Some(label.parse().map_err(|problem: String| refuse(&problem))?),
            };
            match (link == Some(Link::Same), column == own_column) {
                (true, false) => return Err(refuse("there is an X that belongs elsewhere")),
                (false, true) => return Err(refuse("there should be an X")),
                _ => links.push(link),
            }
            rest = after;
        }
        if split_word(rest).0.parse::<Link>().is_ok() {
            return Err(line.refuse("the row has more links than the header has devices"));
        }
        Ok(Self { line, links, affinity: rest })
    }

    fn is_short(&self, header: &Header) -> bool {
        self.affinity.split_whitespace().count() < header.affinity.len()
    }

    /// nvidia-smi leaves a cell empty when it does not know, and also pads with empty cells.
    fn entry(&self, index: u32, header: &Header, all_short: bool) -> Result<Entry, SimulateError> {
        let cells: Vec<_> = self.affinity.split_whitespace().collect();
        let mut columns = &header.affinity[..];
        if cells.len() > columns.len() {
            return Err(self.line.refuse("the row has more cells than the header"));
        }
        if self.is_short(header) {
            let blanks = &self.affinity[..self.affinity.len() - self.affinity.trim_start().len()];
            let skips_a_cell = blanks.replace('\t', "        ").chars().count() > 8;
            if !(skips_a_cell || all_short || cells.last() == Some(&"N/A")) {
                return Err(self.line.refuse("the row ends before the header does"));
            }
            if skips_a_cell || cells.first().is_some_and(|cell| !cell.contains(['-', ','])) {
                columns = &columns[1..];
            }
        }
        let under = |title| {
            let (_, &cell) = columns.iter().zip(&cells).find(|&(&column, _)| column == title)?;
            Some(cell).filter(|cell| !cell.eq_ignore_ascii_case("N/A"))
        };
        let (cpus, nodes) = (under(AFFINITY_COLUMNS[0]), under(AFFINITY_COLUMNS[1]));
        if let Some(Err(problem)) = cpus.map(str::parse::<CpuList>) {
            return Err(self.line.refuse(problem));
        }
        // Nodes are listed as CPUs are.
        if let Some(nodes) = nodes.filter(|nodes| nodes.parse::<CpuList>().is_err()) {
            return Err(self.line.refuse(format!("{nodes:?} is not a list of NUMA nodes")));
        }
        Ok(Entry {
            index: Some(index),
            cpus: cpus.map(Into::into),
            numa_node: nodes.and_then(|only| only.parse().ok()),
            ..Entry::default()
        })
    }
}
