//! A feed as server-sent events. The journal is read only as fast as the client takes them.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::feed::{Feed, NumberedEvent};
use super::reply::{Reply, blocking};
use crate::error::OrLog;

const POLL: Duration = Duration::from_millis(100);
const KEEP_ALIVE: Duration = Duration::from_secs(5);

pub async fn stream(feed: Feed) -> Reply<Response> {
    let (first, feed) = read(feed).await?;
    if first.is_empty() && feed.has_ended() {
        // The standard's way to tell a client not to reconnect.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let batches = stream::iter([first]).chain(stream::unfold(feed, wait_for_more));
    let events = batches
        .flat_map(stream::iter)
        .map(|NumberedEvent { id, event }| Event::default().id(id.to_string()).json_data(event));
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE)).into_response())
}

async fn read(mut feed: Feed) -> Reply<(Vec<NumberedEvent>, Feed)> {
    blocking(move || Ok((feed.next_batch()?, feed))).await
}

/// An error ends the stream. The client is told the cause when it reconnects and meets it again.
async fn wait_for_more(mut feed: Feed) -> Option<(Vec<NumberedEvent>, Feed)> {
    while !feed.has_ended() {
        let batch;
        (batch, feed) = read(feed).await.or_log("read a Goal's events")?;
        if !batch.is_empty() {
            return Some((batch, feed));
        }
        tokio::time::sleep(POLL).await;
    }
    None
}
