//! The parts of the benchmark. In each, what is compared takes turns, so that a slow spell of the machine falls
//! on both sides of a ratio.

mod effects;
mod footprint;
mod growth;
mod reads;
mod records;

use std::{env, net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, Result};
use clap::ValueEnum;

pub use self::reads::Size;
use crate::{
    Options,
    load::{Cost, Crowd, Load},
    report::Report,
    setup::Setup,
    target::Target,
    text::{SMALL, Text},
    work::{Data, Work},
};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// The CPU that a read takes, and the latency that it adds, over nginx's
    Reads,
    /// The CPU for 100 KB of records that policy filters, over nginx's
    Records,
    /// The rate of durable effects on SQLite, over that of reads
    Effects,
    /// The same on PostgreSQL, with one replica and two
    Postgres,
    /// The CPU with 1,000 tools and 1,000 rules, over the plain case
    Tools,
    /// The CPU and the memory with 10,000 live tasks
    Tasks,
    /// The CPU past a task's 10,000th call, over a new task's
    Calls,
    /// The CPU for a result of 1 MB, over one of 100 KB
    Size,
    /// Idle memory, and start-up over nginx's
    Start,
}

pub struct Bench<'b> {
    pub options: &'b Options,
    pub data: &'static Data,
    pub folder: &'b Path,
    pub upstream: SocketAddr,
}

impl Bench<'_> {
    pub async fn measure(&self, part: Part) -> Result<Report> {
        match part {
            Part::Reads => reads::measure(self).await,
            Part::Records => records::measure(self).await,
            Part::Effects => effects::on_sqlite(self).await,
            Part::Postgres => effects::on_postgres(self).await,
            Part::Tools => growth::with_tools(self).await,
            Part::Tasks => growth::with_tasks(self).await,
            Part::Calls => growth::with_calls(self).await,
            Part::Size => growth::with_size(self).await,
            Part::Start => footprint::measure(self).await,
        }
    }

    async fn nginx(&self) -> Result<Target> {
        Target::nginx(&self.options.nginx, self.folder, self.upstream).await
    }

    /// Those of the same `name` share a data folder.
    async fn remit(&self, name: &str, setup: Setup<'_>) -> Result<Target> {
        let program = self.options.remit.clone().unwrap_or(env::current_exe()?.with_file_name("remit"));
        Target::remit(&program, &self.folder.join(name), self.upstream, setup).await
    }

    fn length(&self) -> Duration {
        Duration::from_millis(self.options.millis)
    }

    fn texts(&self) -> Result<Vec<&'static Text>> {
        match self.options.texts.as_slice() {
            [] => Ok(self.data.texts.iter().collect()),
            names => names.iter().map(|name| self.data.text(name)).collect(),
        }
    }

    /// In the last of the chosen eras, with a task for each connection.
    fn load(&self, work: Work) -> Result<Load> {
        let era = *self.options.eras.last().context("no era is chosen")?;
        Ok(Load { era, work, connections: self.options.connections.into(), tasks: 0 })
    }

    fn small_reads(&self, tools: usize) -> Result<Load> {
        self.load(Work::Read { text: self.data.text("prose")?, bytes: SMALL, tools })
    }

    /// With new tasks.
    async fn cost(&self, target: &Target, load: Load) -> Result<Cost> {
        let cost = async { Crowd::gather(&[target], load).await?.cost(self.length()).await };
        cost.await.with_context(|| target.name.clone())
    }
}
