//! The rules that keep a coding agent working until its objective is verified, and that stop it,
//! with a reason, at a budget or when it gets nowhere.
//!
//! This crate does no I/O and reads no clock. A host sends a [`Command`] to [`decide`], stores the
//! [`Record`]s that come back, [applies](State::apply) them, and then does what [`State::task`]
//! says. `goal-journal` has a durable store that takes the first three steps for you.
//!
//! ```
//! use goal_core::{
//!     Assurance, Command, GoalId, Grant, Host, NewGoal, Progress, State, Status, Task, Timestamp,
//!     TurnEnd, Verdict, decide,
//! };
//!
//! let mut state = State::default();
//! let send = |state: &mut State, command| {
//!     let records = decide(state, command, Timestamp::from_millis(0))?;
//!     // A real host stores the records here, all or none.
//!     records.iter().for_each(|record| state.apply(record));
//!     Ok::<(), goal_core::Refusal>(())
//! };
//!
//! let goal = NewGoal::new(GoalId::from_u128(1), "Make the tests pass").grant(Grant::turns(20)?);
//! send(&mut state, Command::create(goal))?;
//! send(&mut state, Command::attach(Host::Resident))?;
//!
//! while let Some(task) = state.task() {
//!     let command = match task {
//!         Task::Turn(turn) => {
//!             assert!(turn.prompt().to_string().contains("Make the tests pass"));
//!             let reply = "Fixed the race.\nGOAL COMPLETE: all 12 tests pass";
//!             Command::finish_turn(turn.permit(), TurnEnd::new(reply, Progress::counted(2)))
//!         }
//!         Task::Verify(verification) => {
//!             let verdict = Verdict::accept(Assurance::Checks, "`cargo test` passes");
//!             Command::give_verdict(verification.permit(), verdict)
//!         }
//!         _ => Command::tick(),
//!     };
//!     send(&mut state, command)?;
//! }
//! assert_eq!(state.goal().map(|goal| goal.status()), Some(Status::Complete));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod admission;
mod agent;
mod authorship;
mod budget;
mod checks;
mod command;
mod decide;
#[doc(hidden)]
pub mod delivery;
mod event;
mod evidence;
#[doc(hidden)]
pub mod facts;
mod ids;
mod inquiry;
mod ledger;
pub mod limits;
mod masking;
mod memory;
mod named;
mod overrun;
mod patch;
#[doc(hidden)]
pub mod plan;
mod prompt;
mod proposal;
mod recording;
mod refusal;
mod sandbox;
mod scoring;
mod state;
mod status;
mod task;
#[doc(hidden)]
pub mod text;
mod time;
mod usage;
mod verdict;
pub mod view;
mod window;

pub use agent::{AgentTerms, Price};
pub use authorship::Fingerprint;
pub use budget::{Budget, Grant, GrantOutOfRange, Meter};
pub use checks::{
    Check, CheckOutcome, CheckResult, CheckRun, Doubt, DoubtKind, TestCounts, TestReport,
};
pub use command::{Background, Command, Failure, NewGoal, TurnEnd};
pub use decide::decide;
pub use event::{CancelCause, CutCause, Event, Host, LimitCause, Record, Rule, Streak, TurnKind};
pub use evidence::{Evidence, EvidenceKind, ToolResult};
pub use ids::{GoalId, GoalRef, MalformedId, Permit};
pub use inquiry::{Inquiry, InquiryStep, Judging, Scrutiny, Standard};
pub use ledger::{Ledger, LoopAdvice, LoopGuard, Progress, Sightings};
pub use named::UnknownName;
pub use prompt::Prompt;
pub use proposal::{BlockerKind, Proposal};
pub use recording::Changes;
pub use refusal::{InputError, Refusal};
pub use sandbox::{Denial, SandboxGap, SandboxKind};
pub use scoring::{Direction, ScoreOutcome};
pub use state::{FORMAT_VERSION, Goal, Offer, State};
pub use status::{Activity, Actor, LimitKind, PauseKind, Status, Stop, StopKind};
pub use task::{Checkpoint, Task, Turn, Verification, Wait, WaitKind};
pub use time::Timestamp;
pub use usage::{Tokens, Usage};
pub use verdict::{Assurance, JudgeAnswer, ProtectedFiles, Verdict};
pub use window::{CheckpointAnswer, CheckpointRequest, Claims, JudgeRequest};

// These serve the `goal` command, as does all else that is hidden. They may change in any release.
#[doc(hidden)]
pub use self::{
    authorship::Authorship,
    checks::{Comparison, Paths, Proof, TestChanges, Touched},
    ids::CommitId,
    prompt::Told,
    recording::{
        Attempt, Author, IgnoredChanges, Provenance, Recorded, Recording, Restore, RestoreKind,
        Timeline, Transition, TreeId, Undoing,
    },
    scoring::{Aim, Contest, ContestResult, ContestStep, Gain, Repeats, Score, Scored},
};
