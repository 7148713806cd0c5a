//! Every fixed number in the rules. Budgets have theirs on [`Budget`](crate::Budget).

use std::time::Duration;

/// The longest objective.
pub const MAX_OBJECTIVE_BYTES: usize = 256 * 1024;
/// The longest message from the user.
pub const MAX_MESSAGE_BYTES: usize = 256 * 1024;
/// The most messages that may wait for a turn.
pub const MAX_WAITING_MESSAGES: usize = 10_000;
/// The most that waiting messages may weigh together.
pub const MAX_WAITING_MESSAGE_BYTES: usize = 8 * 1024 * 1024;
/// The longest reason for a proposal.
pub const MAX_PROPOSAL_REASON_CHARS: usize = 8_000;
/// The longest reason for a pause or a wait.
pub const MAX_PAUSE_REASON_CHARS: usize = 500;
/// The most that a Goal's notes may weigh together.
pub const MAX_NOTE_BYTES: usize = 1024 * 1024;
/// The most that the paths and digests of protected files may weigh together.
pub const MAX_PROTECTED_BYTES: usize = 8 * 1024 * 1024;
/// A longer hand-off is cut in the middle.
pub const MAX_HAND_OFF_BYTES: usize = 32_000;

/// Quiet turns in a row that pause a Goal, unless a [`Rule`](crate::Rule) says otherwise.
pub const DEFAULT_NO_PROGRESS_LIMIT: u32 = 3;
/// The highest limit on quiet turns.
pub const MAX_NO_PROGRESS_LIMIT: u32 = 10_000;
/// Proposals without progress that pause a Goal.
pub const EMPTY_PROPOSAL_LIMIT: u32 = 3;
/// The turn in a row from which a `repeated` blocker is verified.
pub const REPEATED_BLOCKER_TURNS: u32 = 3;
/// How many turns the [`Ledger`](crate::Ledger) remembers.
pub const LEDGER_TURNS: usize = 8;

/// How many results the [`LoopGuard`](crate::LoopGuard) remembers.
pub const LOOP_WINDOW: usize = 64;
/// Of a longer input or output, it reads this much: the two ends.
pub const LOOP_READ_BYTES: usize = 256 * 1024;
/// The points that bring a warning. A repeat scores 2 if its call is a repeat too, and otherwise 1.
pub(crate) const LOOP_WARNING_POINTS: usize = 4;
/// How often one result must have come back, with nothing new between, for a warning.
pub(crate) const LOOP_WARNING_ROUNDS: usize = 2;
/// The further points, after the warning, that cut the turn.
pub(crate) const LOOP_CUT_POINTS: usize = 6;
/// How often one result must have come back, with nothing new between, for a cut.
pub(crate) const LOOP_CUT_ROUNDS: usize = 4;

/// The longest wait that an agent may ask for.
pub const MAX_WAIT: Duration = Duration::from_secs(60 * 60);
/// Waits without progress after which a waiting turn is quiet like any other.
pub const MAX_IDLE_WAITS: u32 = 12;
/// The first wait for a background command that the agent did not ask to wait for. It may be a
/// server, which never ends.
pub const BRIEF_JOB_WAIT: Duration = Duration::from_secs(2);
/// The next such wait, and the first for a subagent. It doubles with each further one.
pub(crate) const JOB_WAIT: Duration = Duration::from_secs(10 * 60);

/// The pause before the first retry of a passing fault. It doubles with each further one.
pub const FIRST_BACKOFF: Duration = Duration::from_secs(1);
/// The longest pause between retries, unless the provider states a later time.
pub const MAX_BACKOFF: Duration = Duration::from_secs(5 * 60);
/// Retries in a row before the Goal pauses.
pub const MAX_RETRIES: u32 = 12;
/// The most distant reset time that is waited for.
pub const MAX_PROVIDER_RESET: Duration = Duration::from_secs(6 * 60 * 60);

/// The pause after a passing fault that follows so many `retries`.
pub fn backoff(retries: u32) -> Duration {
    FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(retries)).min(MAX_BACKOFF)
}

/// A provider's limit that lasts this long is worth a change of agent.
pub const LASTING_LIMIT: Duration = Duration::from_secs(60);
/// This many passing faults in a row are an outage, which is worth a change of agent.
pub const OUTAGE_FAULTS: u32 = 3;
/// How long an agent is passed over after an outage.
pub const OUTAGE_REST: Duration = Duration::from_secs(15 * 60);
/// How long an agent is passed over when its quota is used up and nothing says until when.
pub const QUOTA_REST: Duration = Duration::from_secs(60 * 60);
/// The most agents that a host may declare.
pub const MAX_AGENTS: usize = 16;

/// The overrun that hosts should give an agent unless the user chooses another.
pub const DEFAULT_OVERRUN_PERCENT: u32 = 10;
/// A running turn is told to wrap up when this share of a grant is left.
pub(crate) const WRAP_UP_PERCENT: u32 = 10;
/// The most model calls in a wind-down that is bounded.
pub const HAND_OFF_CALLS: u32 = 3;
/// The longest that a bounded wind-down may take.
pub const HAND_OFF_TIME: Duration = Duration::from_secs(3 * 60);

/// The most that the user's messages and the account of earlier turns weigh in a prompt.
pub const MEMORY_BYTES: usize = 32_000;
/// The most turns in that account.
pub const MEMORY_TURNS: usize = 8;

/// How often a [`Host::Heartbeating`](crate::Host::Heartbeating) ticks.
pub const HEARTBEAT: Duration = Duration::from_secs(5);
/// A longer silence from such a host means that the machine slept.
pub const SLEEP_GAP: Duration = Duration::from_secs(15);

/// The passes in a row that it takes of a check that has failed on the same workspace.
pub const PASSES_AGAINST_LUCK: u32 = 3;
/// Turns in a row after which a check could not start that pause a Goal.
pub const CANNOT_START_TURNS: u32 = 3;
/// The most of a judge's window that the Goal's diff takes.
pub const JUDGE_DIFF_BYTES: usize = EVIDENCE_WINDOW_BYTES / 2;

/// How long a host should wait for a judge or a summariser.
pub const JUDGE_TIMEOUT: Duration = Duration::from_secs(120);
/// How much evidence a judge sees.
pub const EVIDENCE_WINDOW_BYTES: usize = 256_000;
/// A longer item of evidence, or longer feedback, is cut in the middle.
pub const EVIDENCE_ITEM_BYTES: usize = 8_000;

/// How much evidence makes a checkpoint due: four fifths of the window.
pub const CHECKPOINT_DUE_BYTES: usize = EVIDENCE_WINDOW_BYTES / 5 * 4;
/// The most claims in a checkpoint.
pub const MAX_CLAIMS: usize = 32;
/// The most that a checkpoint's claims may weigh together.
pub const MAX_CLAIM_BYTES: usize = 16_000;
/// Stalled checkpoints in a row that stop a Goal.
pub const CHECKPOINT_STALL_LIMIT: u32 = 3;

/// The largest recursion budget of a send.
pub const MAX_SEND_DEPTH: u32 = 100;
/// The most hops in a chain of Stop hooks.
pub const MAX_HOOK_HOPS: u32 = 50;
/// The block in a row at which a Stop hook pauses the Goal, unless the host says otherwise.
pub const DEFAULT_HOOK_BLOCKING_CAP: u32 = 8;
/// The highest cap on blocks in a row.
pub const MAX_HOOK_BLOCKING_CAP: u32 = 100;

/// How many turns in a row without a new best pause a Goal with a score, unless the user says.
pub const DEFAULT_PLATEAU_TURNS: u32 = 10;
/// How many runs make up the score of a state, once the score has shown noise.
pub(crate) const NOISY_RUNS: u32 = 12;
/// The chance that noise alone brings a new best, over all the turns of a Goal.
pub(crate) const LUCK_PER_GOAL: f64 = 0.02;
/// A state is given up after half its runs if luck would bring its lead more often than this.
pub(crate) const HOPELESS_CHANCE: f64 = 0.1;
/// How many of the latest turns that lost to the best score a prompt lists.
pub(crate) const REMEMBERED_LOSSES: usize = 20;
/// How much of such a turn's closing words it quotes.
pub(crate) const MAX_TRIED_CHARS: usize = 300;

/// How long other tasks wait for one that resolves a conflict in a file that they change too.
#[doc(hidden)]
pub const CLAIM_TIME: Duration = Duration::from_mins(20);
/// The most files that a plan's log names for one change or one conflict.
#[doc(hidden)]
pub const MAX_LISTED_FILES: usize = 200;

/// A task stops once this many workers have died or been cut off with it in one run.
#[doc(hidden)]
pub const MAX_LOST_WORKERS: u32 = 10;
