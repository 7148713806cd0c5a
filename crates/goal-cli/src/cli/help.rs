//! The order of the help: what most people need comes first, and the rest stands under headings.

use std::fmt::Write;

use clap::Command;
use goal_settings::Key;

/// The settings under each heading. The first group has none, and joins the command's own options.
pub const SECTIONS: [(Option<&str>, &[Key]); 9] = {
    use Key::*;
    [
        (None, &[Until, Agent, Permissions, MaxCostUsd, MaxActiveMinutes, Protect, AgentArgs]),
        (Some("More ceilings"), &[TokenBudget, MaxTurns, Overrun, Prices, Grace, MaxSessionTurns]),
        (
            Some("Verification"),
            &[
                Checks,
                Judge,
                Freeze,
                Tests,
                HiddenChecks,
                Passes,
                Strict,
                AllowFewerTests,
                Checkpoints,
            ],
        ),
        (Some("A night's run"), &[Worktree, Setup, Teardown, Fallback, Notify, OnStop, KeepAwake]),
        (Some("The sandbox"), &[AllowWrite, AllowRead, AllowEnv, Network]),
        (Some("Goals with a score"), &[Maximize, Minimize, Target, MinGain]),
        (Some("Models, other agents and conversations"), &[Model, Exec, Acp, Fresh]),
        (Some("Patience"), &[NoProgressLimit, TurnTimeout, IdleTimeout, CheckTimeout]),
        (
            Some("Safeguards that can be turned off"),
            &[Sandbox, Record, Baseline, LoopGuard, TrustExitStatus],
        ),
    ]
};

/// The commands under each heading. A command that is not named here comes last.
const COMMANDS: [(&str, &[&str]); 4] = [
    ("Commands", &["run", "status", "say", "pause", "resume", "plan", "demo"]),
    ("Review the work", &["summary", "diff", "undo", "redo", "log", "list", "stats", "serve"]),
    ("Prepare or change a Goal", &["set", "edit", "budget", "clear", "draft", "approve"]),
    ("For the agent", &["propose", "wait", "report", "mcp"]),
];
const OTHER_COMMANDS: &str = "Set-up and upkeep";

/// The words that the rest of the help takes for granted.
const WORDS: &str = "\
A Goal is an objective with its checks and its budget. Its workspace is the folder that it began in.
A turn is one prompt to the agent, and its work on that. A hand-off is its note on where it stands.";

pub const PLAN_EXAMPLE: &str = "\
A plan is a Markdown file with a section for each task, such as night.md:
  ## parser
  until: cargo test -p parser
  Accept trailing commas.

  ## docs
  after: parser
  Describe the new syntax.

Example:
  goal plan run night.md --permissions all --total-cost 20 --detach";

/// clap has one heading for all commands, so each group is laid out as a command of its own.
pub fn with_grouped_commands(cli: Command) -> Command {
    let visible = cli.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name);
    let is_named = |name: &&str| COMMANDS.iter().any(|(_, names)| names.contains(name));
    let others: Vec<&str> = visible.filter(|name| !is_named(name)).collect();
    let mut template =
        format!("{{about-with-newline}}\n{WORDS}\n\n{{usage-heading}} {{usage}}\n\n");
    for (heading, names) in COMMANDS.into_iter().chain([(OTHER_COMMANDS, &others[..])]) {
        let commands = names.iter().filter_map(|name| cli.find_subcommand(name)).enumerate();
        let mut group = Command::new("goal")
            .subcommands(commands.map(|(place, command)| command.clone().display_order(place)))
            .subcommand_help_heading(heading)
            .disable_help_flag(true)
            .disable_help_subcommand(true)
            .max_term_width(WIDTH)
            .help_template("{all-args}");
        _ = writeln!(template, "{}", group.render_help().ansi());
    }
    let header = cli.get_styles().get_header();
    _ = write!(template, "{header}Options:{header:#}\n{{options}}{{after-help}}");
    cli.help_template(template)
}

pub const WIDTH: usize = 100;
