//! `lessor explain`.

use clap::Args;

use super::connection::Remote;
use super::output::{Cell, Table, describe, paint, style};
use super::request::Request;
use crate::wire::PlacementPreview;

/// Show which GPUs a request would get now, and why not the others
#[derive(Args)]
#[command(after_help = "Example:\n  lessor explain -n 4 --connectivity nvlink")]
pub struct Explain {
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    request: Request,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<()> {
        let request = self.request.to_send();
        self.remote
            .run(async |client, output| output.show(&client.placement(&request).await?, render))
    }
}

fn render(preview: &PlacementPreview) -> String {
    let mut facts = Table::facts();
    describe::placement(&mut facts, &preview.placement);
    let mut others = Table::new(["LEFT OUT", "+WHY"]);
    for (gpus, reason) in describe::by_reason(&preview.rejected) {
        others.row([Cell::plain(gpus), Cell::plain(reason)]);
    }
    let others = if preview.rejected.is_empty() { String::new() } else { others.to_string() };
    format!(
        "You would get {}.\n\n{facts}\n{others}",
        paint(style::STRONG, describe::gpus(&preview.devices))
    )
}
