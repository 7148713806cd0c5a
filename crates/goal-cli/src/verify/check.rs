//! The commands of `--check` and `--until`.

use super::site::Site;
use crate::process::{Exit, capture, shell};

pub struct Checked {
    pub passed: bool,
    pub output: String,
}

pub fn run_check(site: &Site, command: &str) -> Checked {
    let mut process = shell(command);
    process.current_dir(site.folder).envs(site.variables.iter().cloned());
    match capture(site.supervisor, process, b"", site.settings.check_timeout(), site.cancel) {
        Ok(captured) => {
            let ending = match captured.exit {
                Exit::Code(0) => String::new(),
                Exit::TimedOut => "(it ran past --check-timeout)".to_owned(),
                exit => format!("(it {exit})"),
            };
            let parts = [captured.stdout.trim_end(), captured.stderr.trim_end(), &ending];
            let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            Checked { passed: captured.exit.success(), output: parts.join("\n") }
        }
        Err(error) => Checked { passed: false, output: format!("(it could not start: {error})") },
    }
}
