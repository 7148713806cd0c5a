//! Development tasks, run as `cargo xtask TASK`.

mod agents;
mod bench;
mod browser;
mod cargo;
mod codegen;
mod compat;
mod conform;
mod crash;
mod fleet;
mod loops;
mod outside;
mod release;
mod runners;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Agents(agents::Agents),
    Bench(bench::Args),
    Browser(browser::Browser),
    Codegen(codegen::Codegen),
    Compat(compat::Compat),
    Conform(conform::Conform),
    Crash(crash::Crash),
    Fleet(fleet::Fleet),
    Loops(loops::Loops),
    Outside(outside::Outside),
    Runners(runners::Runners),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Agents(task) => task.run(),
        Task::Bench(args) => bench::run(&args),
        Task::Browser(task) => task.run(),
        Task::Codegen(task) => task.run(),
        Task::Compat(task) => task.run(),
        Task::Conform(task) => task.run(),
        Task::Crash(task) => task.run(),
        Task::Fleet(task) => task.run(),
        Task::Loops(task) => task.run(),
        Task::Outside(task) => task.run(),
        Task::Runners(task) => task.run(),
    }
}
