//! Aligned columns that fit the terminal.

use std::fmt::{self, Display};
use std::os::fd::AsFd;

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{printable, style};

const GAP: &str = "  ";
/// Cut any shorter, a name tells nothing.
const NARROWEST: usize = 10;
const NARROWEST_PROSE: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Left,
    Right,
    /// Cut short when the terminal is too narrow.
    Elastic,
    /// Sentences, which are wrapped. Only the last column can be.
    Prose,
}

impl Column {
    fn parse(heading: &str) -> (Self, Cell) {
        let (column, title) = match heading.split_at_checked(1) {
            Some((">", title)) => (Self::Right, title),
            Some(("~", title)) => (Self::Elastic, title),
            Some(("+", title)) => (Self::Prose, title),
            _ => (Self::Left, heading),
        };
        (column, Cell::new(style::STRONG, title))
    }
}

#[derive(Clone, Default)]
pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn new(style: Style, text: impl Display) -> Self {
        Self { text: printable(text), style }
    }

    pub fn plain(text: impl Display) -> Self {
        Self::new(style::PLAIN, text)
    }

    /// A dash for what is unknown or does not apply.
    pub fn maybe(text: Option<impl Display>) -> Self {
        text.map_or_else(|| Self::new(style::FAINT, "-"), Self::plain)
    }
}

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A heading that begins with `>` is for numbers, with `~` for elastic text, with `+` for prose.
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (columns, row) =
            headings.into_iter().map(|heading| Column::parse(heading.as_ref())).unzip();
        Self { columns, rows: vec![row] }
    }

    /// Names beside their values, with no headings.
    pub fn facts() -> Self {
        Self::new(["", "+"])
    }

    /// Adds nothing for a value that is unknown.
    pub fn fact(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.row([Cell::new(style::STRONG, name), Cell::plain(value)]);
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut row = Vec::from_iter(cells);
        row.resize(self.columns.len(), Cell::default());
        self.rows.push(row);
    }

    fn widths(&self, room: usize) -> Vec<usize> {
        let widest = |column: usize| self.rows.iter().map(|row| row[column].text.width()).max();
        let mut widths = Vec::from_iter((0..self.columns.len()).filter_map(widest));
        let needed = widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1);
        for _ in room..needed {
            let elastic = widths.iter_mut().zip(&self.columns).filter_map(|(width, column)| {
                let narrowest = match column {
                    Column::Elastic => NARROWEST,
                    Column::Prose => NARROWEST_PROSE,
                    Column::Left | Column::Right => usize::MAX,
                };
                (*width > narrowest).then_some(width)
            });
            let Some(width) = elastic.max() else { break };
            *width -= 1;
        }
        widths
    }

    fn render(&self, room: usize) -> String {
        let widths = self.widths(room);
        let indent = widths.iter().rev().skip(1).map(|width| width + GAP.len()).sum();
        let line = |row: &Vec<Cell>| {
            let cells =
                row.iter().zip(&widths).zip(&self.columns).map(|((cell, &width), column)| {
                    let style = if cell.text.is_empty() { style::PLAIN } else { cell.style };
                    let text = clip(&cell.text, width);
                    let padding = " ".repeat(width.saturating_sub(text.width()));
                    match column {
                        Column::Right => format!("{padding}{style}{text}{style:#}"),
                        Column::Left | Column::Elastic => {
                            format!("{style}{text}{style:#}{padding}")
                        }
                        Column::Prose => {
                            format!("{style}{}{style:#}", wrap(&cell.text, width, indent))
                        }
                    }
                });
            Vec::from_iter(cells).join(GAP).trim_end().to_owned()
        };
        self.rows.iter().map(line).filter(|line| !line.is_empty()).map(|line| line + "\n").collect()
    }
}

/// Nothing is cut short in a pipe or a file.
impl Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(terminal_width(std::io::stdout()).unwrap_or(usize::MAX)))
    }
}

pub fn terminal_width(stream: impl AsFd) -> Option<usize> {
    terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into())
}

/// The columns that `text` takes on screen.
pub fn width(text: &str) -> usize {
    text.width()
}

/// Breaks between words only, so that a path or a UUID can still be copied.
fn wrap(text: &str, width: usize, indent: usize) -> String {
    let (mut lines, mut used) = (String::new(), 0);
    for word in text.split_inclusive(' ') {
        if used > 0 && used + word.trim_end().width() > width {
            lines = format!("{}\n{:indent$}", lines.trim_end(), "");
            used = 0;
        }
        lines += word;
        used += word.width();
    }
    lines
}

/// At most `width` columns of `text`.
pub fn clip(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(room: usize) -> String {
        let mut table = Table::new([">N", "~HOLDER", "STATE"]);
        table.row(["10", "研究室の長い長い名前", "free"].map(Cell::plain));
        table.row(["2", "ann"].map(Cell::plain));
        anstream::adapter::strip_str(&table.render(room)).to_string()
    }

    #[test]
    fn columns_line_up_by_their_width_on_screen() {
        assert_eq!(
            shown(80),
            " N  HOLDER                STATE\n10  研究室の長い長い名前  free\n 2  ann\n"
        );
    }

    #[test]
    fn prose_is_wrapped_under_itself() {
        let mut facts = Table::facts();
        facts.fact("Why", Some("No free set has a wider ring than this."));
        let shown = anstream::adapter::strip_str(&facts.render(28)).to_string();
        assert_eq!(shown, "Why  No free set has a wider\n     ring than this.\n");
    }

    #[test]
    fn only_elastic_columns_give_way() {
        assert_eq!(shown(22), " N  HOLDER       STATE\n10  研究室の長…  free\n 2  ann\n");
    }
}
