//! The commands of `--check` and `--until`.

use goal_core::{Assurance, Command, Evidence, TurnEnd, Verdict, text};

use super::{Bench, Job};
use crate::error::Result;
use crate::process::{Exit, capture, shell};
use crate::turn_env::Ticket;

#[derive(Clone, Debug)]
pub struct CheckRun {
    command: String,
    /// The workspace's fingerprint when it began.
    saw: Option<u64>,
    rejection: Option<Verdict>,
}

impl Bench {
    /// Runs `--until`, if there is one, and commits the end of the turn with what it showed.
    pub fn finish_turn(&mut self, job: &Job, mut end: TurnEnd) -> Result {
        if let Some(command) = self.settings.until().map(str::to_owned) {
            let run = self.run_check(job, command)?;
            end = match &run.rejection {
                None => end.objective_met(passes(&run)),
                Some(rejection) => end.objective_unmet(rejection.reason()),
            };
            self.last_until = Some(run);
        }
        job.conclude(Command::finish_turn(job.permit, end))
    }

    /// Runs each check that is not in `runs` for the workspace as it now is, up to the first failure.
    pub(super) fn run_stale_checks(
        &mut self,
        job: &Job,
        runs: &mut Vec<CheckRun>,
    ) -> Result<Option<Verdict>> {
        let checks = self.settings.checks().iter().map(String::as_str).chain(self.settings.until());
        for command in checks.map(str::to_owned).collect::<Vec<_>>() {
            let workspace = self.fingerprint();
            let earlier = runs.iter().find(|run| run.command == command && run.saw == workspace);
            let run = match earlier {
                Some(run) => run.clone(),
                None => self.run_check(job, command)?,
            };
            if run.rejection.is_some() {
                return Ok(run.rejection);
            }
            runs.retain(|other| other.command != run.command);
            runs.push(run);
        }
        Ok(None)
    }

    fn run_check(&mut self, job: &Job, command: String) -> Result<CheckRun> {
        job.live.doing(&format!("checking: {command}"));
        let saw = self.fingerprint();
        let mut process = shell(&command);
        // A check runs code that the agent wrote, so it too is kept from the user's controls.
        let variables = self.surroundings.with_ticket(Ticket::Once(job.permit));
        process.current_dir(&self.place.workspace).envs(variables);
        let captured =
            capture(&self.supervisor, process, b"", self.settings.check_timeout(), &job.cancel);
        let (passed, output) = match captured {
            Ok(captured) => {
                let ending = match captured.exit {
                    Exit::Code(0) => String::new(),
                    Exit::TimedOut => "(it ran past --check-timeout)".to_owned(),
                    exit => format!("(it {exit})"),
                };
                let parts = [captured.stdout.trim_end(), captured.stderr.trim_end(), &ending];
                let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
                (captured.exit.success(), parts.join("\n"))
            }
            Err(error) => (false, format!("(it could not start: {error})")),
        };
        let record = if passed { Evidence::passed_check } else { Evidence::failed_check };
        job.conclude(Command::add_evidence(job.permit, record(&command, &output)))?;
        let rejection = (!passed).then(|| Verdict::failed_check(&command, &output));
        Ok(CheckRun { command, saw, rejection })
    }
}

fn passes(run: &CheckRun) -> String {
    format!("`{}` passes", text::one_line(&run.command, 200))
}

/// The verdict where there is no judge and nothing failed.
pub(super) fn acceptance(runs: &[CheckRun]) -> Verdict {
    let assurance = if runs.is_empty() { Assurance::Unverified } else { Assurance::Checks };
    Verdict::accept(assurance, &runs.iter().map(passes).collect::<Vec<_>>().join(", "))
}
