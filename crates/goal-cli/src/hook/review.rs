//! Works out what the agent did in a turn that the hook did not watch.

use std::time::Duration;

use goal_core::facts::HookedTurn;
use goal_core::{Command, Evidence, Timestamp, Usage};

use super::protocol::Request;
use crate::agent::transcript::{Happening, Subagents, Transcript};
use crate::engine::{Journal, OpenTurn};
use crate::error::{OrLog, Result};
use crate::process::clock::now;

/// In a longer silence the agent was waiting for its user, or the machine was asleep.
const LONGEST_CHARGED_SILENCE: Duration = Duration::from_secs(30 * 60);
/// An agent may call the hook a moment before it has written its last words down.
const CATCH_UP_PAUSE: Duration = Duration::from_millis(25);
const CATCH_UP_TRIES: usize = 20;
const CATCH_UP_BYTES: u64 = 1 << 20;
const EVIDENCE_PER_COMMIT: usize = 64;

#[derive(Default)]
pub struct Review {
    pub usage: Usage,
    pub active_time: Duration,
    pub closing: String,
}

/// Reads the transcript since `hooked`, and moves that on to now. Evidence goes to the journal
/// and to `turn` as it is found; what must be charged exactly once is returned.
pub fn review(
    request: &Request,
    hooked: &mut HookedTurn,
    journal: &Journal,
    turn: &mut OpenTurn,
) -> Result<Review> {
    let mut review = Review::default();
    let mut evidence = Vec::new();
    let ended = now();
    let mut clock = Clock { at: hooked.charged_until, active: Duration::ZERO };
    let permit = hooked.permit;
    let main = request.transcript_path.as_deref();
    let mut note = |happening| {
        match happening {
            Happening::Prompt(words) | Happening::Interjection(words) => {
                evidence.push(Command::add_evidence(permit, Evidence::user_input(&words)));
            }
            Happening::Said(words) => review.closing = words,
            Happening::ToolStarted => review.closing.clear(),
            Happening::Spent(tokens) => review.usage += tokens.into(),
            Happening::Uncounted(what) => {
                journal.report([Command::note_uncounted(permit, what)])?
            }
            Happening::ToolFinished(call) => evidence.push(turn.observe(call)),
        }
        if evidence.len() < EVIDENCE_PER_COMMIT {
            Ok(())
        } else {
            journal.report(evidence.drain(..))
        }
    };

    let mut subagents = Subagents(&mut hooked.subagents);
    let mut of_subagents = || main.map(|main| subagents.read(main, now())).unwrap_or_default();
    // The judge takes the later of two results for the truth, so they keep their order.
    let mut others = of_subagents().into_iter().peekable();
    let mut understood = false;
    let offset = follow(request, hooked.transcript_offset, |at, happening| {
        understood = true;
        while let Some((_, earlier)) = others.next_if(|(other, _)| Some(*other) <= at) {
            note(earlier)?;
        }
        let was_working = !matches!(happening, Happening::Prompt(_));
        clock.advance(at.unwrap_or(clock.at).min(ended), was_working);
        note(happening)
    })?;
    // The subagents' transcripts are read again, since they may also have been written late.
    others.chain(of_subagents()).try_for_each(|(_, happening)| note(happening))?;
    journal.report(evidence)?;

    // With no transcript to tell when the person came back, none of a broken chain is charged.
    clock.advance(ended, understood || !request.begins_a_chain());
    hooked.charged_until = clock.at;
    hooked.transcript_offset = offset;
    let closing = request.last_assistant_message.clone().unwrap_or(review.closing);
    Ok(Review { active_time: clock.active, closing, ..review })
}

/// Where the transcript ends, once the turn that has just ended is all in it.
pub fn end_of_transcript(request: &Request) -> Result<u64> {
    let path = request.transcript_path.as_ref();
    let length = path.and_then(|path| path.metadata().or_log("measure the transcript"));
    let start = length.map_or(0, |file| file.len().saturating_sub(CATCH_UP_BYTES));
    follow(request, start, |_, _| Ok(()))
}

/// Visits what happened after `offset`, up to the agent's last words, and returns the new offset.
fn follow(
    request: &Request,
    offset: u64,
    mut visit: impl FnMut(Option<Timestamp>, Happening) -> Result,
) -> Result<u64> {
    let Some(path) = &request.transcript_path else { return Ok(offset) };
    let mut transcript = Transcript::resume(path, offset);
    let mut has_last_words = false;
    for _ in 0..CATCH_UP_TRIES {
        // At a conversation's first stop, the agent may not have made the file yet.
        let happenings = transcript.read().or_log("read the transcript").into_iter().flatten();
        for (at, happening) in happenings {
            if !matches!(happening, Happening::Spent(_) | Happening::Uncounted(_)) {
                has_last_words = matches!(happening, Happening::Said(_));
            }
            visit(at, happening)?;
        }
        if has_last_words {
            break;
        }
        std::thread::sleep(CATCH_UP_PAUSE);
    }
    Ok(transcript.offset())
}

struct Clock {
    at: Timestamp,
    active: Duration,
}

impl Clock {
    fn advance(&mut self, to: Timestamp, was_working: bool) {
        let gap = to.since(self.at);
        if was_working && gap <= LONGEST_CHARGED_SILENCE {
            self.active += gap;
        }
        self.at = self.at.after(gap);
    }
}
