//! Where the plan of a command runs: on this machine, or on a fleet.

use std::path::Path;

use goal_core::plan::Scope;

use super::drive::{drive, show};
#[cfg(feature = "fleet")]
use super::fleet;
use super::preview::before_run;
use super::queue::Queue;
use crate::cli::detach::Detach;
use crate::cli::exit::Exit;
use crate::error::Result;
#[cfg(feature = "fleet")]
use crate::fleet::client::Link;
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::plan::{self, Follower, Options, Request};
use crate::ops::say::Message;
use crate::ops::target::Fleet;
use crate::process::Cancel;
use crate::ui::Format;
use crate::ui::plan::PlanDisplay;

pub enum Site<'a> {
    Here(&'a Context),
    #[cfg(feature = "fleet")]
    Fleet(Box<Link>),
}

impl<'a> Site<'a> {
    pub fn of(context: &'a Context, queue: &Queue) -> Result<Self> {
        match queue.fleet()? {
            #[cfg(feature = "fleet")]
            Some(fleet) => Ok(Self::Fleet(Box::new(Link::open(context, fleet)?))),
            _ => Ok(Self::Here(context)),
        }
    }

    pub fn run(
        &self,
        (file, options): (&Path, Options),
        (format, detach): (Format, Detach),
    ) -> Result<Exit> {
        match self {
            Self::Here(context) => {
                let request = Request::read(context, &context.here()?.workspace, file, options)?;
                match before_run(&request, !format.json && !detach.is_done())? {
                    Some(exit) => Ok(exit),
                    None => drive(context, request, Scope::All, (format, detach)),
                }
            }
            #[cfg(feature = "fleet")]
            Self::Fleet(link) => fleet::run(link, (file, &options), (format, detach)),
        }
    }

    /// Calls `read` with the plan of this name or file, or else with the latest.
    pub fn read<T>(
        &self,
        plan: Option<&Path>,
        read: impl FnOnce(&Context, &PlanPlace) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Here(context) => read(context, &plan::find(context, plan)?),
            #[cfg(feature = "fleet")]
            Self::Fleet(link) => {
                fleet::read(link, plan).and_then(|it| read(&it.context, &it.place))
            }
        }
    }

    pub fn status(&self, plan: Option<&Path>, (is_followed, format): (bool, Format)) -> Result {
        match self {
            Self::Here(context) => {
                let place = plan::find(context, plan)?;
                if is_followed {
                    let follower = Follower::caught_up(&place)?;
                    let is_over = || !plan::is_running(&place);
                    PlanDisplay::new(context).follow(
                        (&place, follower),
                        format,
                        &Cancel::new(),
                        is_over,
                    )?;
                }
                show(context, &place, format)
            }
            #[cfg(feature = "fleet")]
            Self::Fleet(link) => fleet::status(link, plan, (is_followed, format)),
        }
    }

    pub fn pause(&self, plan: Option<&Path>) -> Result {
        match self {
            Self::Here(context) => {
                let place = plan::find(context, plan)?;
                plan::pause(&place)?;
                show(context, &place, Format { json: false })
            }
            #[cfg(feature = "fleet")]
            Self::Fleet(link) => fleet::pause(link, plan),
        }
    }
}

#[cfg(feature = "fleet")]
pub fn say(context: &Context, fleet: Fleet, message: Message, format: Format) -> Result {
    fleet::say(context, &Link::open(context, fleet)?, message, format)
}

#[cfg(not(feature = "fleet"))]
pub fn say(_: &Context, _: Fleet, _: Message, _: Format) -> Result {
    super::queue::require_feature()
}

#[cfg(feature = "fleet")]
pub fn give_up(context: &Context, fleet: Fleet, format: Format) -> Result {
    fleet::give_up(context, &Link::open(context, fleet)?, format)
}

#[cfg(not(feature = "fleet"))]
pub fn give_up(_: &Context, _: Fleet, _: Format) -> Result {
    super::queue::require_feature()
}
