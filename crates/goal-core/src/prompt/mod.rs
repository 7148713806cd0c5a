//! What is said to models. Text from anyone else is always fenced as data.

pub(crate) mod in_turn;
mod memory;
mod review;
mod rules;
mod scoring;
mod told;
mod turn;

pub use self::told::Told;
pub use self::turn::Prompt;
use crate::Claims;
use crate::text::fenced;

fn claims_section(claims: &Claims) -> Option<String> {
    let lines: Vec<String> = (claims.0.iter())
        .map(|claim| format!("- {} ({}, from {:?})", claim.text, claim.kind, claim.sources))
        .collect();
    (!lines.is_empty()).then(|| {
        format!("Older evidence was summarised as:\n{}", fenced("claims", &lines.join("\n")))
    })
}
