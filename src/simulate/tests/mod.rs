mod snapshots;
mod tables;

use proptest::prelude::*;

use super::*;

fn read(text: &str) -> Machine {
    parse(text.as_bytes(), "test").unwrap_or_else(|error| panic!("{error}, in:\n{text}"))
}

fn refusal(text: &str) -> String {
    parse(text.as_bytes(), "test").expect_err(text).to_string()
}

#[test]
fn the_demo_is_uneven_and_has_one_watchdog() {
    let demo = load("demo", "test").unwrap();
    assert_eq!(demo.all().filter(|slot| demo.devices[slot].may_time_out).len(), 1);
    assert_eq!((demo.devices.len(), demo.nics.len(), demo.simulated), (8, 4, true));
    assert!(demo.gb_per_s(0, 2) > demo.gb_per_s(0, 1));
    for (from, device) in demo.devices.iter().enumerate() {
        assert_eq!(device.attributes["kernel_exec_timeout"] == 1, device.may_time_out);
        assert!((0..8).all(|to| demo.links[from][to] == demo.links[to][from]));
    }
}

#[test]
fn a_file_that_will_not_do_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let error = |path: &str| load(path, "test").unwrap_err().to_string();
    assert!(error(path).starts_with(&format!("cannot simulate {path:?}: it holds neither")));
    assert!(error(&format!("{path}.absent")).starts_with("cannot read"));
    file.as_file().set_len(1 << 30).unwrap();
    assert!(error(path).contains("larger than 4 MiB"));
}

#[test]
fn byte_order_marks_are_honoured() {
    for text in [tables::TABLE, snapshots::SNAPSHOT] {
        let marked = format!("\u{feff}{text}");
        let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(&marked), read(text));
        assert_eq!(parse(&utf16, "test").unwrap(), read(text));
    }
}

proptest! {
    #[test]
    fn damaged_input_is_refused_in_plain_text_or_is_a_whole_machine(
        text in prop::sample::select(vec![tables::TABLE, snapshots::SNAPSHOT]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..6_usize, "[\\PC\x1b\n\t0-9X]{0,2}"), 1..4),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        for (at, length, new) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), new.bytes());
        }
        match parse(&bytes, "test") {
            Ok(machine) => prop_assert_eq!(read(&snapshot(&machine)), machine),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
}
