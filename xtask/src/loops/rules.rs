//! The rules that are compared.

use goal_core::{LoopAdvice, LoopGuard, ToolResult};

use super::run::Step;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// The engine's own guard.
    Goal,
    /// A model of `StuckDetector` in OpenHands' `controller/stuck.py`: a call and its result 4
    /// times, a call that fails 3 times, or two calls and results in turn 3 times. The original
    /// counts only a tool's own errors as failures, and also watches the agent's messages.
    OpenHands,
    /// A model of `checkToolCallLoop` in Gemini CLI 0.72: a cycle of up to 5 calls, 5 times over.
    /// The original also watches the agent's text, and asks a model.
    GeminiCli,
}

/// What a rule would have done to a run.
pub struct Effect {
    pub warned: bool,
    /// The calls made by the time that it stopped the run.
    pub stopped_after: Option<usize>,
}

impl Rule {
    pub const ALL: [Self; 3] = [Self::Goal, Self::OpenHands, Self::GeminiCli];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Goal => "goal",
            Self::OpenHands => "OpenHands",
            Self::GeminiCli => "Gemini CLI",
        }
    }

    pub fn apply(self, steps: &[Step]) -> Effect {
        let is_stuck = match self {
            Self::Goal => return guard(steps),
            Self::OpenHands => open_hands,
            Self::GeminiCli => gemini_cli,
        };
        let stopped_after = (1..=steps.len()).find(|made| is_stuck(&steps[..*made]));
        Effect { warned: false, stopped_after }
    }
}

fn guard(steps: &[Step]) -> Effect {
    let mut guard = LoopGuard::default();
    let mut warned = false;
    let cut = steps.iter().position(|step| {
        let result = if step.failed() { ToolResult::failed } else { ToolResult::ok };
        let advice = guard.observe(&result(&step.tool, &step.input, &step.output));
        warned |= matches!(advice, LoopAdvice::Warn(_));
        matches!(advice, LoopAdvice::Cut(_))
    });
    Effect { warned, stopped_after: cut.map(|index| index + 1) }
}

fn open_hands(steps: &[Step]) -> bool {
    let fail_alike = |a: &Step, b: &Step| a.is_same_call(b) && a.failed() && b.failed();
    ends_in_cycle(steps, 1, 4, Step::eq)
        || ends_in_cycle(steps, 1, 3, fail_alike)
        || ends_in_cycle(steps, 2, 3, Step::eq)
}

fn gemini_cli(steps: &[Step]) -> bool {
    (1..=5).any(|period| ends_in_cycle(steps, period, 5, Step::is_same_call))
}

fn ends_in_cycle(
    steps: &[Step],
    period: usize,
    times: usize,
    alike: impl Fn(&Step, &Step) -> bool,
) -> bool {
    steps.len().checked_sub(period * times).is_some_and(|start| {
        steps[start..].iter().zip(&steps[start + period..]).all(|(a, b)| alike(a, b))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Rule;

    /// Each letter is a call; a capital one fails, with an output of its own.
    fn stopped_after(rule: Rule, calls: &str) -> Option<usize> {
        let steps = calls.char_indices().map(|(index, call)| {
            let failed = call.is_uppercase();
            let output = if failed { index.to_string() } else { String::new() };
            json!({"tool": "sh", "input": call, "output": output, "failed": failed})
        });
        rule.apply(&serde_json::from_value::<Vec<_>>(steps.collect()).unwrap()).stopped_after
    }

    #[test]
    fn the_models_stop_where_their_originals_do() {
        let open_hands = |calls| stopped_after(Rule::OpenHands, calls);
        assert_eq!(["xaaaaa", "xAAAA", "xabababa"].map(open_hands), [Some(5), Some(4), Some(7)]);
        assert_eq!(["aaabaaa", "ABCABC", "abcabcabcabc"].map(open_hands), [None; 3]);

        let gemini = |calls: &str| stopped_after(Rule::GeminiCli, calls);
        assert_eq!(gemini("xAAAAAA"), Some(6));
        assert_eq!(gemini(&"abcde".repeat(6)), Some(25));
        assert_eq!(gemini(&"abcdef".repeat(6)), None);
    }
}
