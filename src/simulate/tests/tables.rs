use std::path::Path;

use serde_json::{Value, json};

use super::*;

pub const TABLE: &str = "\
\tGPU0\tGPU1\tGPU2\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID
GPU0\t X \tNV4\tSYS\tPIX\tSYS\t0-7,16-23\t0\t\tN/A
GPU1\tNV4\t X \tSYS\tPHB\tSYS\t0-7,16-23\t0\t\tN/A
GPU2\tSYS\tSYS\t X \tSYS\tNODE\t8-15\t1\t\tN/A
NIC0\tPIX\tPHB\tSYS\t X \tSYS\t\t\t\t
NIC1\tSYS\tSYS\tNODE\tSYS\t X \t\t\t\t

Legend:

  X    = Self
  NV#  = NVLinks

NIC Legend:

  NIC0: mlx5_3
  NIC1: rocep1s0
";

fn facts(machine: &Machine) -> Value {
    let devices = || machine.devices.iter();
    json!({
        "gpus": machine.devices.len(),
        "links": machine.links,
        "cpu_affinity": devices().map(|it| &it.cpus).collect::<Vec<_>>(),
        "numa": devices().map(|it| it.numa_node).collect::<Vec<_>>(),
        "nics": machine.nics,
        "gpu_nic": machine.nic_links,
    })
}

/// The same text as a terminal, an editor, a web page or a chat hands it on.
fn pastes(table: &str) -> [String; 9] {
    let each_line = |before: &str, after: &str| {
        table.lines().map(|line| format!("{before}{line}{after}\n")).collect::<String>()
    };
    let expand = |line: &str| {
        let pad = |done: String, cell| format!("{done:0$}{cell}", (done.len() / 8 + 1) * 8);
        let mut cells = line.split('\t');
        let first = cells.next().unwrap().to_owned();
        cells.fold(first, pad) + "\n"
    };
    [
        table.replace('\n', "\r\n"),
        table.trim().to_owned(),
        table.lines().map(expand).collect(),
        table
            .lines()
            .map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
            .collect(),
        table.replace([' ', '\t'], "\u{a0}"),
        each_line("    ", "  \n"),
        each_line("> ", ""),
        table.replacen("GPU0", "^[[4mGPU0", 1),
        format!("GPU0 is slow:\nGPU 0: H100\n$ nvidia-smi topo -m\n```\n{table}\n```\nThanks!"),
    ]
}

#[test]
fn a_table_reads_the_same_however_it_was_pasted() {
    let expected = json!({
        "gpus": 3,
        "links": [["X", "NV4", "SYS"], ["NV4", "X", "SYS"], ["SYS", "SYS", "X"]],
        "cpu_affinity": ["0-7,16-23", "0-7,16-23", "8-15"],
        "numa": [0, 0, 1],
        "nics": ["mlx5_3", "rocep1s0"],
        "gpu_nic": [["PIX", "SYS"], ["PHB", "SYS"], ["SYS", "NODE"]],
    });
    let markdown = TABLE.replace('\t', " | ").replacen('\n', "\n---|---\n", 1);
    for text in pastes(TABLE).into_iter().chain([TABLE.into(), markdown]) {
        assert_eq!(facts(&read(&text)), expected, "{text}");
    }
}

#[test]
fn real_tables_read_as_their_json_says() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/hardware/topologies");
    let Ok(entries) = folder.read_dir() else {
        return println!("skipped: no {}", folder.display());
    };
    let paths = entries.map(|entry| entry.unwrap().path());
    let tables: Vec<_> = paths.filter(|it| it.extension().is_some_and(|it| it == "txt")).collect();
    assert!(tables.len() >= 31);
    for path in tables {
        let table = std::fs::read_to_string(&path).unwrap();
        let json = std::fs::read(path.with_extension("json")).unwrap();
        let expected: Value = serde_json::from_slice(&json).unwrap();
        for text in pastes(&table).into_iter().chain([table]) {
            assert_eq!(facts(&read(&text)), expected, "{}:\n{text}", path.display());
        }
    }
}

#[test]
fn an_empty_affinity_cell_shifts_no_other() {
    let last = |table: String| {
        let device = read(&table).devices.remove(2);
        (device.cpus, device.numa_node)
    };
    assert_eq!(last(TABLE.replace("8-15", "")), (None, Some(1)));
    assert_eq!(last(TABLE.replace("8-15\t1", "8-15\t")), (Some("8-15".into()), None));
    assert_eq!(last(TABLE.replace("8-15\t1", "9\t0-1")), (Some("9".into()), None));
}

#[test]
fn a_ragged_table_is_refused_naming_the_line() {
    let without_line = |number: usize| {
        let lines = TABLE.split_inclusive('\n').zip(1..);
        lines.filter(|it| it.1 != number).map(|it| it.0).collect::<String>()
    };
    for (table, beginning) in [
        (without_line(1), "line 1: this row has no header"),
        (without_line(3), "line 3: the row for \"GPU1\" should be here"),
        (without_line(5), "line 5: this row is repeated, out of order"),
        (TABLE.replace("GPU1\tNV4\t", "GPU1\t"), "line 3: under \"GPU0\", there is an X"),
        (
            TABLE.replace("\tPHB\tSYS\t0", "\tPHB\t0"),
            "line 3: under \"NIC1\", \"0-7,16-23\" is none",
        ),
        (TABLE.replace("\tNODE\t8", "\tNODE\tSYS\t8"), "line 4: the row has more links"),
        (TABLE.replace("8-15", "8-15 0 0"), "line 4: the row has more cells"),
        (TABLE.replace("8-15", "8-"), "line 4: \"8-\" is not a list of CPUs"),
        (TABLE.repeat(2), "line 17: a second table"),
    ] {
        let refusal = refusal(&table);
        assert!(refusal.starts_with(beginning), "{refusal}");
    }
}

#[test]
fn a_table_cut_off_anywhere_in_the_rows_of_its_gpus_is_refused() {
    for length in "\tGPU0\tGPU1".len()..TABLE.find("\t\tN/A\nNIC0").unwrap() {
        let cut = &TABLE[..length];
        let (refusal, line) = (refusal(cut), cut.trim_end().lines().count());
        assert!(refusal.starts_with(&format!("line {line}:")), "{refusal}, in:\n{cut}");
    }
}
