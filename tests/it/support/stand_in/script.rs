//! A machine in the words that the stand-in's C reads.

use std::fmt::{Debug, Display};

use super::{FarEnd, Gpu, Machine, Process, Rule};

pub fn of(machine: &Machine) -> String {
    let mut script = Script::default();
    script.line("driver_version", machine.driver_version);
    script.rules(&machine.rules);
    machine.gpus.iter().for_each(|gpu| script.gpu(gpu));
    script.0
}

#[derive(Default)]
struct Script(String);

impl Script {
    fn gpu(&mut self, gpu: &Gpu) {
        macro_rules! fields {
            ($spell:expr => $($field:ident)+) => {$(self.line(stringify!($field), $spell(&gpu.$field));)+};
        }
        self.line("gpu", &gpu.uuid);
        fields!(ToString::to_string =>
            name bus_id compute_capability multiprocessors clock_mhz memory_mib compute_mode cpus
            unlisted_mib utilization_percent ecc_uncorrected ecc_uncorrected_lifetime
            remapped_correctable remapped_uncorrectable fabric_state fabric_status
        );
        fields!(|&flag: &bool| u8::from(flag) =>
            watchdog display_active busy kernel_fault lost remap_pending remap_failed
        );
        self.lines("recovery_action", gpu.recovery_action);
        self.lines("attribute", gpu.attributes.iter().map(|(id, value)| format!("{id} {value}")));
        self.wiring(gpu);
        self.processes("compute", &gpu.compute);
        self.processes("graphics", &gpu.graphics);
        self.rules(&gpu.rules);

        self.line("mig", u8::from(gpu.mig.is_some()));
        for (position, slice) in gpu.slices().iter().enumerate() {
            self.line("slice", &slice.uuid);
            // The gap that a destroyed slice leaves.
            self.line("instance", position + usize::from(gpu.slices().len() < 7));
            self.line("profile", slice.profile);
            self.line("memory_mib", slice.memory_mib);
            self.line("multiprocessors", 16 * (slice.profile.as_bytes()[0] - b'0'));
            self.line("unlisted_mib", slice.unlisted_mib);
            self.processes("compute", &slice.compute);
        }
    }

    fn wiring(&mut self, gpu: &Gpu) {
        self.line("numa_node", gpu.seat.numa_node.map_or(-1, i32::from));
        self.line("host_bridge", gpu.seat.host_bridge);
        let switches = gpu.seat.switches.iter().map(u8::to_string);
        self.lines("switches", switches.reduce(|above, below| format!("{above} {below}")));
        for end in &gpu.nvlinks {
            match end {
                FarEnd::Gpu(uuid) => self.line("nvlink", uuid),
                other => self.line("nvlink", word(other)),
            }
        }
        self.lines("access", gpu.access.iter().map(|(to, &is)| format!("{to} {}", u8::from(is))));
        self.lines("copy", gpu.peer_faults.iter().map(|(to, it)| format!("{to} {}", word(it))));
        self.lines("copy", gpu.to_host_fault.map(|fault| format!("to_host {}", word(fault))));
    }

    fn processes(&mut self, kind: &str, processes: &[Process]) {
        for Process { pid, memory_mib } in processes {
            let memory = memory_mib.map_or("unknown".into(), |mib| mib.to_string());
            self.line(kind, format!("{pid} {memory}"));
        }
    }

    fn rules(&mut self, rules: &[Rule]) {
        let spell = |rule: &Rule| match rule {
            Rule::Fail(pattern, code) => format!("{pattern} fail {code}"),
            Rule::Hang(pattern) => format!("{pattern} hang"),
            Rule::Stall(pattern) => format!("{pattern} stall"),
            Rule::Crash(pattern) => format!("{pattern} crash"),
        };
        self.lines("on", rules.iter().map(spell));
    }

    fn lines(&mut self, key: &str, values: impl IntoIterator<Item = impl Display>) {
        values.into_iter().for_each(|value| self.line(key, value));
    }

    fn line(&mut self, key: &str, value: impl Display) {
        self.0 += &format!("{key} {value}\n");
    }
}

fn word(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
