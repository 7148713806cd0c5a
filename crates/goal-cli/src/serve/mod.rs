//! `goal serve`: a page and an API, on this machine only, over the same journals as every command.

mod control;
mod detail;
mod events;
mod feed;
mod goals;
mod guard;
mod launch;
mod page;
mod record;
mod reply;
mod request;
mod routes;
pub mod screens;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};

pub use self::control::{ControlRequest, ControlledView};
pub use self::detail::DetailView;
pub use self::feed::NumberedEvent;
use self::guard::Guard;
pub use self::record::UndoRequest;
pub use self::reply::ErrorView;
use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Serve {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 4625)]
    port: u16,
}

impl Serve {
    pub fn run(self, context: &Context) -> Result {
        let listener = listen(self.port)?;
        let guard = Guard::new(listener.local_addr()?.port())?;
        ui::print(guard.link())?;
        ui::print_aside(
            "Open this link; whoever has it can steer your Goals. Ctrl-C ends the server and no Goal.",
        );
        let routes = routes::all(context.home.clone(), guard);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        runtime.block_on(async {
            Ok(axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await?)
        })
    }
}

fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|cause| {
        let error = match cause.kind() {
            ErrorKind::AddrInUse => format!("port {port} is in use, maybe by another `goal serve`"),
            _ => format!("cannot listen on port {port}: {cause}"),
        };
        Error::failure(error).hint("choose another with --port N; --port 0 picks a free one")
    })
}
