//! Prices as people type them: `[AGENT=]INPUT,OUTPUT[,CACHED]`, in dollars for a million tokens.

use goal_core::Price;

use crate::choices::AgentName;

/// Far above any real price, so that a count of tokens typed here by mistake is refused.
const MAX_DOLLARS: f64 = 10_000.0;

/// The price, and the agent that it is for, if it names one.
pub(crate) fn parse(text: &str) -> Option<(Option<AgentName>, Price)> {
    let (agent, amounts) = match text.split_once('=') {
        Some((name, amounts)) => (Some(AgentName::named(name.trim())?), amounts),
        None => (None, text),
    };
    let price = match amounts.split(',').map(micros).collect::<Option<Vec<_>>>()?[..] {
        [input, output] => Price::new(input, input, output),
        [input, output, cached] => Price::new(input, cached, output),
        _ => return None,
    };
    Some((agent, price))
}

fn micros(dollars: &str) -> Option<u64> {
    let dollars: f64 = dollars.trim().trim_start_matches('$').parse().ok()?;
    (0.0..=MAX_DOLLARS).contains(&dollars).then(|| (dollars * 1e6).round() as u64)
}
