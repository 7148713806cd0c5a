//! The command of `--maximize` and `--minimize`.

use goal_core::Score;

use super::site::Site;
use crate::bounds::Role;
use crate::process::capture;

/// The score, or why there is none. Only stdout counts: tools print their timings on stderr.
pub fn measure(site: &Site, command: &str) -> Result<Score, String> {
    let process = site.shell(&site.secrets.reveal(command));
    let supervisor = site.bounds.supervisor(Role::Check);
    let ran = capture(&supervisor, process, b"", site.settings.check_timeout(), site.cancel)
        .map_err(|error| format!("The command could not start: {error}"))?;
    let problem = if !ran.exit.success() {
        ran.exit.to_string()
    } else if let Some(score) = Score::last_in(&ran.stdout) {
        return Ok(score);
    } else {
        "printed no number on stdout".to_owned()
    };
    let parts = [&*format!("The command {problem}."), ran.stdout.trim_end(), ran.stderr.trim_end()]
        .map(|part| site.secrets.masked(part).into_owned());
    Err(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"))
}
