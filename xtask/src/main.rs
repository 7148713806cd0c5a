//! Development tasks, run as `cargo xtask TASK`.

mod bench;
mod codegen;
mod conform;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Bench(bench::Args),
    Codegen(codegen::Codegen),
    Conform(conform::Conform),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Codegen(task) => task.run(),
        Task::Conform(task) => task.run(),
    }
}
