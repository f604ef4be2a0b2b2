#![no_main]

// A first line that is no brace sends all that follows to the table's reader.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lessor_fuzz::read(&[b"$ nvidia-smi\n", bytes].concat()));
