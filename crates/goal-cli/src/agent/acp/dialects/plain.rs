//! An agent of which nothing is known but the protocol.

use goal_core::Tokens;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::acp::dialect::{Charged, Context, Dialect, Next};
use crate::agent::acp::reply;
use crate::agent::attempt::Outcome;
use crate::agent::driver::{Abilities, Signal, Support};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::usage::Dollars;

/// A session's running cost.
#[derive(Deserialize)]
#[serde(tag = "currency")]
enum Cost {
    #[serde(rename = "USD")]
    Dollars { amount: Dollars },
    #[serde(other)]
    OtherCurrency,
}

pub struct Plain {
    abilities: Abilities,
    /// For the prompt that is running.
    charged: Charged,
}

impl Plain {
    pub fn new(can_steer: bool) -> Self {
        let steering = if can_steer { Support::Yes } else { Support::No };
        Self {
            abilities: Abilities { steering, ..Abilities::UNKNOWN },
            charged: Charged::default(),
        }
    }

    fn learn(&mut self, each_call: Support, relay: &Relay) {
        if self.abilities.each_call != each_call {
            self.abilities = Abilities { tokens: Support::Yes, each_call, ..self.abilities };
            relay.signal(Signal::Abilities(self.abilities));
        }
    }
}

impl Dialect for Plain {
    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn read(&mut self, frame: &mut Value, context: &mut Context, relay: &mut Relay) -> Next {
        let params = &frame["params"];
        let update = &frame["params"]["update"];
        let is_own = !context.subagents.sent(params, &context.peer);
        match update["sessionUpdate"].text() {
            // The protocol has no usage for one call, so Qwen Code's forks keep its way.
            "agent_message_chunk" => {
                return reply::read_chunk(update, &mut context.words, relay, |tokens, relay| {
                    self.learn(Support::Yes, relay);
                    relay.signal(Signal::ModelCalled);
                    self.charged.add(tokens, relay);
                });
            }
            // Its `used` is the size of the context, which is no spend.
            "usage_update" if is_own => {
                let cost = relay.read_usage::<Option<Cost>>(&update["cost"]).flatten();
                if let Some(Cost::Dollars { amount }) = cost {
                    relay.settle_cost(amount.micros());
                }
            }
            "subagent_update" if update["state"]["state"] == "running" => {
                let what = "subagents, unless the agent's own totals hold them";
                relay.signal(Signal::Uncounted(what.into()));
            }
            _ => {}
        }
        Next::Client
    }

    fn end_prompt(
        &mut self,
        response: &Value,
        _: &mut Context,
        relay: &mut Relay,
    ) -> Option<Outcome> {
        let mut charged = std::mem::take(&mut self.charged);
        let total = reply::usage(response, relay)?.tokens();
        if total.total() > 0 && charged.total() == Tokens::default() {
            self.learn(Support::No, relay);
        }
        charged.raise_to(total, relay);
        None
    }

    fn keeps_what_it_accepts(&self) -> bool {
        true
    }
}
