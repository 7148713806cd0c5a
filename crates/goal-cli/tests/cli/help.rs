//! The help that a new user meets.

use goal_settings::Key;

use crate::harness::Sandbox;

fn help(args: &[&str]) -> String {
    Sandbox::new().goal(&[args, &["--help"]].concat()).exits(0).stdout
}

#[test]
fn every_command_is_listed_once_under_a_heading() {
    let overview = help(&[]);
    let reference = include_str!("../../../../docs/commands.md");
    let names =
        reference.lines().filter_map(|line| line.strip_prefix("## `goal ")?.strip_suffix('`'));
    let listed = |name: &str| overview.matches(&format!("\n  {name} ")).count();
    assert!(
        names.clone().count() > 20 && names.clone().all(|name| listed(name) == 1),
        "{overview}"
    );
    assert!(
        overview.contains("Commands:\n  run ") && overview.contains("For the agent:\n  propose ")
    );
    assert_eq!(Sandbox::new().goal(&[]).exits(2).stderr, overview);
}

#[test]
fn run_has_every_flag_and_the_few_that_most_people_need_come_first() {
    let text = help(&["run"]);
    let (first, rest) = text.split_once("More ceilings:").unwrap();
    let has = |part: &str, flag: &str| {
        [" ", "["].iter().any(|end| part.contains(&format!("   --{flag}{end}")))
    };
    let flags = Key::ALL.iter().filter_map(|key| key.flag());
    let (common, others): (Vec<_>, Vec<_>) = flags.partition(|flag| has(first, flag));
    assert_eq!(common, ["agent", "permissions", "until", "protect", "max-minutes", "max-cost"]);
    assert_eq!(others.iter().find(|flag| !has(rest, flag)), None);
}

#[test]
fn a_plans_total_comes_ahead_of_the_ceiling_of_each_task() {
    let text = help(&["plan", "run"]);
    assert!(text.split_once("--total-cost").unwrap().1.contains("--max-cost"), "{text}");
}
