//! An interactive shell on a real terminal.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::Child;

use nix::fcntl::OFlag;
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::unistd::{Pid, setsid};
use serde_json::json;

use super::rig::*;
use crate::support::{Server, eventually, until};

const PROMPT: &str = "prompt> ";

struct Terminal {
    master: PtyMaster,
    shell: Child,
    unread: String,
}

impl Terminal {
    fn open(server: &Server) -> Self {
        let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK;
        let master = posix_openpt(flags).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let path = ptsname_r(&master).unwrap();
        let end = || {
            File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(&path).unwrap()
        };

        let mut shell = shell(server);
        shell
            .arg("-i")
            .env("PS1", PROMPT)
            .env("TERM", "xterm")
            .stdin(end())
            .stdout(end())
            .stderr(end());
        for name in ["ENV", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
            shell.env_remove(name);
        }
        // SAFETY: it makes system calls alone.
        unsafe {
            with_default_signals(&mut shell).pre_exec(|| {
                setsid()?;
                libc::ioctl(0, libc::TIOCSCTTY, 0);
                Ok(())
            })
        };
        let mut terminal = Self { master, shell: shell.spawn().unwrap(), unread: String::new() };
        terminal.shows(PROMPT);
        terminal.enter("stty -echo cols 80 rows 24");
        terminal
    }

    fn types(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `text`, and gives what came before it.
    #[track_caller]
    fn shows(&mut self, text: &str) -> String {
        eventually(&format!("the terminal shows {text:?}"), || {
            let mut bytes = Vec::new();
            let _ = self.master.read_to_end(&mut bytes);
            self.unread += &String::from_utf8_lossy(&bytes);
            let (before, after) =
                self.unread.split_once(text).map(|(a, b)| (a.to_owned(), b.to_owned()))?;
            self.unread = after;
            Some(before)
        })
    }

    /// What a line prints.
    #[track_caller]
    fn enter(&mut self, line: &str) -> String {
        self.types(&format!("{line}\n"));
        self.shows(PROMPT)
    }

    /// Starts a job that answers each line, and gives its pid.
    fn start_echoing(&mut self, options: &str, first: &str) -> Pid {
        let script = format!(
            "{first} echo pid $$.; while read line || [ $go ]; do echo got $line; go=; done"
        );
        self.types(&format!("lessor run {options} sh -c '{script}'\n"));
        self.shows("pid ");
        Pid::from_raw(self.shows(".").parse().unwrap())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
        if std::thread::panicking() {
            eprintln!("The terminal went on to show {:?}", self.unread);
        }
    }
}

#[test]
fn the_job_has_the_terminal_and_ctrl_c_ends_it() {
    let server = one_gpu();
    let mut terminal = Terminal::open(&server);
    terminal.start_echoing("", "test -t 0 -a -t 1 && stty size </dev/tty &&");
    terminal.types("hello\n");
    terminal.shows("got hello");
    terminal.types("\x03");
    terminal.shows(PROMPT);
    assert_has(&terminal.enter("echo $?"), &["130"]);
    assert!(live(&server).is_empty());
}

#[test]
fn e1_a_job_that_handles_ctrl_c_goes_on() {
    let server = one_gpu();
    let mut terminal = Terminal::open(&server);
    terminal.start_echoing("", r#"trap "echo handled; go=1" INT;"#);
    // A shell that is not yet reading runs its trap only after the next line.
    terminal.types("\x03one\n");
    terminal.shows("handled");
    terminal.types("two\n");
    assert!(!terminal.shows("got two").contains("handled"));
    assert_eq!(live(&server).len(), 1);
}

#[test]
fn ctrl_z_stops_the_job_and_not_its_renewals_and_fg_continues_it() {
    let server = one_gpu();
    let mut terminal = Terminal::open(&server);
    let pid = terminal.start_echoing("--ttl 9s", "");
    for line in ["once", "twice"] {
        terminal.types("\x1a");
        terminal.shows(PROMPT);
        assert_eq!(state(pid), Some('T'));
        await_renewal(&server, &newest(&server));
        terminal.types(&format!("fg\n{line}\n"));
        terminal.shows(&format!("got {line}"));
    }
    terminal.types("\x04");
    terminal.shows(PROMPT);
    assert!(live(&server).is_empty());
}

#[test]
fn e2_a_job_that_is_stopped_is_still_ended_by_a_revocation() {
    let server = one_gpu();
    let mut terminal = Terminal::open(&server);
    let pid = terminal.start_echoing("--kill-after 1h", "");
    terminal.types("\x1a");
    terminal.shows(PROMPT);
    revoke(&server, &newest(&server));
    terminal.shows("was revoked");
    until("the job has ended", || state(pid).is_none());
}

#[test]
fn e4_closing_the_terminal_leaves_nothing() {
    let server = one_gpu();
    let mut terminal = Terminal::open(&server);
    terminal.types("lessor run --ttl 1h sh -c 'echo pid $$.; sleep 300'\n");
    terminal.shows("pid ");
    let pid = Pid::from_raw(terminal.shows(".").parse().unwrap());
    drop(terminal);
    until("the lease is released", || live(&server).is_empty());
    assert_eq!(state(pid), None);
}

#[test]
fn a_waiter_redraws_one_line_and_ctrl_c_erases_it() {
    let server = one_gpu();
    server.lease(json!({}));
    let mut terminal = Terminal::open(&server);
    terminal.types("lessor run true\n");
    terminal.shows("#1 in the queue");
    assert!(!terminal.shows("#1 in the queue").contains('\n'));
    terminal.types("\x03");
    assert_has(&terminal.shows(PROMPT), &["\x1b[K"]);
    assert_eq!(live(&server).len(), 1);
}

#[test]
fn screens_fit_and_have_colour_only_where_it_is_wanted() {
    let server = Server::demo();
    server.lease(json!({"count": 7, "holder": "a holder with a very long name ".repeat(4)}));
    server.post("/lease", json!({"queue": true})).expect(202);
    let mut terminal = Terminal::open(&server);
    assert!(terminal.enter("lessor status").contains("\x1b[36mleased"));
    assert!(!terminal.enter("lessor status | cat").contains("[0m"));
    for words in ["status", "devices", "leases", "topology"] {
        let screen = terminal.enter(&format!("NO_COLOR=1 lessor {words}"));
        assert!(!screen.contains("[0m"), "{screen:?}");
        let plain = anstream::adapter::strip_str(&screen).to_string();
        assert!(plain.lines().all(|line| line.chars().count() <= 80), "{screen}");
    }
}
