//! The `goal` command.

mod agent;
mod internal;
mod process;
mod workspace;

use clap::Parser;

#[derive(Parser)]
enum Cli {
    #[command(subcommand, hide = true)]
    Internal(internal::Internal),
}

fn main() -> std::io::Result<()> {
    let Cli::Internal(internal) = Cli::parse();
    internal.run()
}
