//! What a turn is told of the score.

use crate::scoring::Scoring;
use crate::text::fenced;
use crate::{Direction, Gain, Scored};

impl Scoring {
    /// The best so far, as a sentence.
    pub(crate) fn standing(&self) -> String {
        match (self.best, self.best_turn) {
            (None, _) => "No state has a score yet.".to_owned(),
            (Some(best), 0) => format!("The best score is {best}, from before the first turn."),
            (Some(best), turn) => format!("The best score is {best}, from turn {turn}."),
        }
    }

    pub(super) fn sections(&self) -> Vec<String> {
        let problem = self.last.as_ref().map(|last| &last.problem).filter(|it| !it.is_empty());
        let problem = problem.map(|problem| {
            format!("The last scoring ran into this:\n{}", fenced("problem", problem))
        });
        let lost = (!self.lost.is_empty()).then(|| {
            let lines: Vec<String> = self.lost.iter().map(loss).collect();
            format!(
                "These turns were tried and lost, and their changes are gone, so do not \
                 repeat them:\n{}",
                fenced("lost", &lines.join("\n"))
            )
        });
        let noise = self.deviation().map(|deviation| {
            format!(
                "The score is noisy: runs on the same files vary by about ±{deviation}, so the \
                 best is a mean of several. A gain counts, and a target is reached, only by a \
                 margin that this noise cannot explain. Look for gains well above it."
            )
        });
        let standing = format!("{} The workspace is in that state now.", self.standing());
        let standing = if self.best.is_some() { standing } else { self.standing() };
        [Some(standing), noise, lost, problem].into_iter().flatten().collect()
    }

    pub(super) fn rules(&self) -> String {
        let better = if self.aim.direction == Direction::Maximize { "Higher" } else { "Lower" };
        let by = match self.aim.min_gain {
            None => String::new(),
            Some(Gain::Amount(amount)) => format!(" by at least {amount}"),
            Some(Gain::Percent(percent)) => format!(" by at least {percent}%"),
        };
        let end = match self.aim.target {
            Some(target) => format!("The Goal completes by itself once the best reaches {target}"),
            None => "The Goal goes on for as long as the score improves".to_owned(),
        };
        format!(
            "After each turn the workspace is scored by the last number that this command \
             prints. {better} is better:\n{}\nA turn is \
             kept only if it beats the best{by}, with the checks passing and protected files \
             intact. Any other turn is undone, as is one that was cut short. So try one idea a \
             turn, finish it, and end by saying in a sentence what it was. Improve the thing \
             itself, never the way it is measured. {end}.",
            fenced("score", &self.aim.command)
        )
    }
}

fn loss(result: &Scored) -> String {
    let score = result.score.map_or("no score".to_owned(), |score| format!("scored {score}"));
    format!("turn {}, {score} ({}): {}", result.turn, result.outcome.words(), result.tried)
}
