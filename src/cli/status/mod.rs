//! `lessor status`.

mod cluster;
mod screen;

use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use serde::Serialize;

use super::connection::Remote;
use super::output::{self, Output, paint, style};
use super::{held, units};
use crate::client::{self, Client, DeviceFilter};
use crate::limits;
use crate::wire::{Device, Lease, Machine};

/// Show who has each GPU, what is wrong, and who waits
#[derive(Args)]
pub struct Status {
    /// Show it again and again, until Ctrl-C. With --json, a line each time
    #[arg(short, long, value_name = "EVERY", num_args = 0..=1, default_missing_value = "1s", value_parser = units::duration)]
    watch: Option<Duration>,
    /// Show the cluster's machines and leases instead
    #[arg(long)]
    cluster: bool,
    #[command(flatten)]
    remote: Remote,
}

trait Screen: Serialize + Sized {
    async fn read(client: &Client) -> client::Result<Self>;
    fn render(&self) -> String;
}

#[derive(Serialize)]
struct Overview {
    machine: Machine,
    devices: Vec<Device>,
    /// The active ones and the queued.
    leases: Vec<Lease>,
}

impl Status {
    pub fn run(self) -> anyhow::Result<()> {
        if self.cluster { self.show::<cluster::Overview>() } else { self.show::<Overview>() }
    }

    fn show<S: Screen>(&self) -> anyhow::Result<()> {
        self.remote.run(async |client, output| {
            let mut overview = Ok(S::read(client).await?);
            let Some(pause) = self.watch else { return output.show(&overview?, S::render) };
            loop {
                redraw(output, &overview)?;
                tokio::time::sleep(pause.max(limits::SHORTEST_REDRAW)).await;
                overview = S::read(client).await;
            }
        })
    }
}

impl Screen for Overview {
    async fn read(client: &Client) -> client::Result<Self> {
        let all = DeviceFilter::default();
        let (machine, list, leases) =
            tokio::try_join!(client.machine(), client.devices(&all), held::live(client))?;
        Ok(Self { machine, devices: list.devices, leases })
    }

    fn render(&self) -> String {
        screen::render(self)
    }
}

/// A server that has gone away is shown as such, and waited for.
fn redraw(output: Output, overview: &client::Result<impl Screen>) -> anyhow::Result<()> {
    let is_screen = !output.json && output::can_redraw(io::stdout());
    match overview {
        Ok(overview) if is_screen => draw_over(&overview.render())?,
        Err(error) if is_screen => draw_over(&paint(style::BAD, error))?,
        Ok(overview) if output.json => output::print_json_line(overview)?,
        Ok(overview) => writeln!(anstream::stdout(), "{}", overview.render())?,
        Err(error) => output::warn(error),
    }
    Ok(())
}

/// Overwrites the screen without clearing it first, which would flicker.
fn draw_over(text: &str) -> io::Result<()> {
    const HOME: &str = "\x1b[H";
    const ERASE_LINE: &str = "\x1b[K";
    const ERASE_BELOW: &str = "\x1b[J";

    let plain = anstream::adapter::strip_str(text).to_string();
    let wants_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let (width, height) = terminal_size::terminal_size().map_or((80, 24), |(w, h)| (w.0, h.0));
    let mut rows_left = usize::from(height);
    let mut frame = HOME.to_owned();
    for (styled, plain) in text.lines().zip(plain.lines()) {
        let rows = output::width(plain).div_ceil(width.into()).max(1);
        // One row more would scroll the top away.
        if rows >= rows_left {
            break;
        }
        rows_left -= rows;
        let is_full = output::width(plain) == rows * usize::from(width);
        frame += if wants_colour { styled } else { plain };
        frame += if is_full { "" } else { ERASE_LINE };
        frame.push('\n');
    }
    let mut terminal = io::stdout().lock();
    write!(terminal, "{frame}{ERASE_BELOW}").and_then(|()| terminal.flush())
}
