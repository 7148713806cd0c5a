//! The `goal` command.

fn main() -> std::process::ExitCode {
    goal_cli::main()
}
