//! What a checkpoint's outcome does.

use super::{Draft, reasons};
use crate::limits::{CHECKPOINT_STALL_LIMIT, EVIDENCE_WINDOW_BYTES, MAX_PAUSE_REASON_CHARS};
use crate::{Actor, Claims, Event, Goal, LimitKind, StopKind, Streak, text};

impl Draft {
    pub(super) fn end_checkpoint(&mut self, goal: &Goal, outcome: Result<Claims, String>) {
        let overflowed = goal.catalog.exceeds(EVIDENCE_WINDOW_BYTES);
        let stalled = overflowed && outcome.as_ref().map_or(true, Claims::is_full);
        let event = match outcome {
            Ok(claims) => Event::CheckpointFinished { claims },
            Err(why) => {
                Event::CheckpointFailed { reason: text::one_line(&why, MAX_PAUSE_REASON_CHARS) }
            }
        };
        self.emit(Actor::Runtime, event);
        if !stalled {
            self.set_streak(Streak::CheckpointStalls, 0);
        } else if self.extend_streak(Streak::CheckpointStalls) >= CHECKPOINT_STALL_LIMIT {
            let kind = StopKind::UsageLimited(Some(LimitKind::EvidenceCatalog));
            self.stop(Actor::Runtime, kind, reasons::evidence_overflow());
        }
    }
}
