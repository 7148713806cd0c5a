//! Development tasks, run as `cargo xtask TASK`.

mod codegen;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Codegen(codegen::Codegen),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen(task) => task.run(),
    }
}
