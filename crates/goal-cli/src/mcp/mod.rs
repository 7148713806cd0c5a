//! `goal mcp`: the Goal's tools, as a Model Context Protocol server on stdio.

mod tools;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};

use crate::agent::goal_tools::{SERVER, Tool};
use crate::agent::json::without_lone_surrogates;
use crate::error::{Error, OrLog, Result};
use crate::ops::context::Context;

const PIPE_BYTES: usize = 64 * 1024;

pub fn serve(context: Context) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match Server(context).serve((mended_stdin(), tokio::io::stdout())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::failure),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::failure(error)),
        }
    });
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    served
}

/// A frame with half an emoji would otherwise get no answer, and its agent would wait for ever.
fn mended_stdin() -> impl AsyncRead {
    let (mut writer, reader) = tokio::io::duplex(PIPE_BYTES);
    let copy = async move {
        let mut frames = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Some(frame) = frames.next_segment().await? {
            let frame = without_lone_surrogates(&String::from_utf8_lossy(&frame)) + "\n";
            writer.write_all(frame.as_bytes()).await?;
        }
        std::io::Result::Ok(())
    };
    tokio::spawn(async { copy.await.or_log("read from the agent") });
    reader
}

/// Holds no state: each call opens the journal, and so sees what other processes did.
struct Server(Context);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Tool::ALL.map(tools::describe).into()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = Tool::named(&call.name).ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool named {}", call.name), None)
        })?;
        // A refusal is a result, not a protocol error, so that the model gets to read it.
        let result = match tools::call(&self.0, tool, call.arguments.unwrap_or_default()) {
            Ok(reply) => CallToolResult::success(vec![ContentBlock::text(reply)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        Ok(result.into())
    }
}
