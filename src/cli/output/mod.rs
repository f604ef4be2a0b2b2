//! What commands print. Other people's text reaches the terminal only through [`printable`].

pub mod describe;
mod dialect;
pub mod style;
mod table;

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};

use anstyle::Style;
use clap::Args;
use serde::Serialize;

pub use self::dialect::translate;
pub use self::table::{Cell, Table, clip, terminal_width, width};

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print JSON, in the shapes of the HTTP API
    #[arg(long, display_order = 900)]
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else what `render` makes of it.
    pub fn show<T: Serialize>(
        self,
        value: &T,
        render: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<()> {
        let text = if self.json {
            inert_json(&serde_json::to_string_pretty(value)?)
        } else {
            render(value)
        };
        Ok(print(&text)?)
    }
}

/// Prints whole lines. Colour is dropped unless they go to a terminal that wants it.
pub fn print(text: &str) -> io::Result<()> {
    match text.trim_end() {
        "" => Ok(()),
        lines => writeln!(anstream::stdout().lock(), "{lines}"),
    }
}

/// Prints one value of a stream.
pub fn print_json_line(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(print(&inert_json(&serde_json::to_string(value)?))?)
}

/// Whether `stream` leads to a terminal that can move its cursor.
pub fn can_redraw(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Tells the user something on standard error.
pub fn note(text: impl Display) {
    say(style::FAINT, "lessor:", text);
}

pub fn warn(text: impl Display) {
    say(style::CAUTION, "lessor: warning:", text);
}

pub fn say(style: Style, prefix: &str, text: impl Display) {
    let line = format!("{} {}\n", paint(style, prefix), printable(text));
    // A closed standard error must not stop a job.
    let _ = anstream::stderr().write_all(line.as_bytes());
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// One line in which whatever a terminal would obey is spelled out.
pub fn printable(text: impl Display) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        if is_command(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// The same JSON value, with the controls that JSON allows in a string escaped too.
fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for character in json.chars() {
        if character > '~' && is_command(character) {
            let _ = write!(inert, "\\u{:04x}", u32::from(character));
        } else {
            inert.push(character);
        }
    }
    inert
}

/// Control codes, line separators, and the marks that reorder text.
fn is_command(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "é\x1b[2J\n\u{9b}1m\u{202e}\x7f";

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(printable(HOSTILE), r"é\u{1b}[2J\n\u{9b}1m\u{202e}\u{7f}");
    }

    #[test]
    fn json_keeps_its_value_and_holds_no_control() {
        let json = inert_json(&serde_json::to_string(HOSTILE).unwrap());
        assert!(!json.contains(is_command), "{json:?}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }
}
