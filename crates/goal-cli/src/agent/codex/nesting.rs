//! Codex's own sandbox cannot start within Landlock or Seatbelt, so there `goal`'s takes its place.

use goal_settings::{AgentName, Permissions};

use super::config;
use crate::agent::files;
use crate::agent::needs::settings_file;
use crate::agent::role::Role;
use crate::agent::setup::Setup;

const SANDBOX_FLAGS: [&str; 3] = ["--full-auto", "--sandbox", "-s"];
const NO_OWN_SANDBOX: &str = r#"sandbox_mode="danger-full-access""#;
/// With it Codex asks before any command or edit that does more than read, and is refused.
const ASK_FIRST: &str = r#"approval_policy="untrusted""#;

/// `setup`, with arguments that turn Codex's sandbox off where it could not work.
pub fn adapt(mut setup: Setup) -> Setup {
    if setup.supervisor.lets_sandboxes_nest() {
        return setup;
    }
    let mut settings = vec![NO_OWN_SANDBOX.to_owned()];
    if setup.role == Role::Worker(Permissions::Default) && !is_set_up_to_write(&setup) {
        settings.push(ASK_FIRST.to_owned());
    }
    let kept = setup.args_without(&SANDBOX_FLAGS).into_iter().map(str::to_owned);
    setup.args = kept.chain(config::arguments(settings)).collect();
    setup
}

/// Whether the user's own arguments or settings would have let Codex write in the workspace.
fn is_set_up_to_write(setup: &Setup) -> bool {
    const SIGNS: [&str; 5] =
        ["workspace-write", "full-access", "--full-auto", "--yolo", "--dangerously-bypass"];
    let allows = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
    if setup.args.iter().any(|arg| allows(arg) || arg.contains("read-only")) {
        return setup.args.iter().any(|arg| allows(arg));
    }
    let file = files::own_folder(AgentName::Codex).unwrap_or_default().join("config.toml");
    let settings = settings_file::read(&file).unwrap_or_default();
    match settings.get("sandbox_mode").and_then(|mode| mode.as_str()) {
        Some(mode) => allows(mode),
        // With no mode named, it writes in a project that the user has trusted.
        None => setup.workspace.ancestors().filter_map(|folder| folder.to_str()).any(|folder| {
            settings.get("projects").is_some_and(|all| all[folder]["trust_level"] == "trusted")
        }),
    }
}
