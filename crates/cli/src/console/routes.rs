//! The HTTP routes: the page's files, and the requests that the page makes. The guard comes before all of them.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use cyclorama::Error;
use cyclorama::remote::{Pattern, Request};
use cyclorama_cluster::hub::Parameter;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::assets::Asset;
use super::attach::attach;
use super::context::Context;
use super::document::LookKeys;
use super::editing::DocumentRequest;
use super::guard::{self, Guard};
use super::link::PendingAnswer;
use super::runner::{Busy, Event};
use super::state::Cursor;
use super::storage::Owner;
use super::tools::ToolsRequest;
use super::viewpoints::ViewpointRequest;
use crate::cues::FilmCommand;
use crate::viewer::control::Command;

const MAX_BODY_BYTES: usize = 16 << 10;
/// Limits how many requests may wait for a disk, a show or the hub at one time.
static BLOCKING_PERMITS: Semaphore = Semaphore::const_new(16);

type SharedContext = State<Arc<Context>>;
type Answer = Result<Json<Value>, Refusal>;

/// Why a request was not carried out. The page shows the response's text to the operator.
struct Refusal(Error);

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = if self.0.is::<Busy>() { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::CONFLICT };
        (status, cyclorama_files::without_error_numbers(self.0)).into_response()
    }
}

#[derive(Debug, thiserror::Error)]
enum RouteError {
    #[error("a browser cannot ask that of a show")]
    Forbidden,
    #[error("there is nothing to try again; choose a file")]
    NothingToRetry,
    #[error("the console was started without --cluster")]
    NoCluster,
}

pub fn router(context: Arc<Context>, guard: Guard) -> Router {
    let routes = Router::new()
        .route("/api/poll", post(poll))
        .route("/api/models", post(models))
        .route("/api/start", post(start))
        .route("/api/retry", post(retry))
        .route("/api/stop", post(stop))
        .route("/api/steer", post(steer))
        .route("/api/cue", post(cue))
        .route("/api/option", post(option))
        .route("/api/look", post(look))
        .route("/api/viewpoints", post(viewpoints))
        .route("/api/tools", post(tools))
        .route("/api/document", post(document))
        .route("/api/previews", post(previews))
        .route("/api/cluster", post(cluster))
        .fallback_service(get(asset))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(context);
    // The guard wraps the whole router. As a layer inside it, a refusal would reveal which methods a route allows.
    Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(Arc::new(guard), guard::check))
}

async fn asset(uri: Uri) -> Response {
    match Asset::find(uri.path()) {
        Some(asset) => ([(header::CONTENT_TYPE, asset.content_type())], asset.text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

/// Does work that may wait, away from the one thread that serves all browsers.
async fn run_blocking<T: Serialize>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Answer {
    let permit = BLOCKING_PERMITS.try_acquire().map_err(|_| Busy)?;
    let task = tokio::task::spawn_blocking(move || {
        // The work keeps its permit even if the browser hangs up.
        let _permit = permit;
        work().map(|answer| Json(json!(answer)))
    });
    Ok(task.await.map_err(|_| Busy)??)
}

/// Only a poll asks for thumbnails, so none are made while no page is open.
async fn poll(State(context): SharedContext, Json(seen): Json<Cursor>) -> Json<Value> {
    let hub_trouble = context.hub.as_ref().and_then(|hub| hub.client().err()).map(|error| error.to_string());
    let mut state = context.state.lock();
    if let Ok(link) = state.link() {
        link.look();
    }
    Json(state.since(seen, hub_trouble))
}

async fn models(State(context): SharedContext) -> Answer {
    run_blocking(move || Ok(context.describe_catalogue())).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StartRequest {
    /// A name from the catalogue, or `None` for the demo scene.
    model: Option<String>,
    /// Whether a show may take the place of one with changes that are not saved.
    #[serde(default)]
    discard: bool,
}

async fn start(State(context): SharedContext, Json(request): Json<StartRequest>) -> Answer {
    run_blocking(move || context.play_file(request.model.as_deref(), request.discard)).await
}

/// Starts a show that has failed where it was.
async fn retry(State(context): SharedContext) -> Answer {
    context.state.lock().playback.wanted().ok_or(RouteError::NothingToRetry)?;
    context.runner.try_send(Event::Start)?;
    Ok(Json(Value::Null))
}

async fn stop(State(context): SharedContext) -> Answer {
    let mut state = context.state.lock();
    context.runner.try_send(Event::Stop)?;
    state.stop();
    Ok(Json(Value::Null))
}

/// Passes on the requests that name no file and write none. Commands of the player could do both.
async fn steer(State(context): SharedContext, Json(request): Json<Request>) -> Answer {
    match request {
        Request::Blackout(is_blacked_out) => {
            let answer = context.state.lock().set_blackout(is_blacked_out)?;
            run_blocking(move || Ok(answer.map(PendingAnswer::wait).transpose()?)).await
        }
        Request::Pattern(Some(Pattern::Black)) => Err(RouteError::Forbidden.into()),
        Request::Move { .. }
        | Request::Reset
        | Request::Navigate(_)
        | Request::Pattern(_)
        | Request::Tint(_)
        | Request::Balance(_) => {
            context.state.lock().link()?.send(request)?;
            Ok(Json(Value::Null))
        }
        _ => Err(RouteError::Forbidden.into()),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum CueRequest {
    Next,
    Back,
    /// Go to the cue with this name, or with this number from 1.
    GoTo(String),
    Pause,
    Resume,
    Film(FilmCommand),
}

async fn cue(State(context): SharedContext, Json(request): Json<CueRequest>) -> Answer {
    let command = match request {
        CueRequest::Next => Command::Next,
        CueRequest::Back => Command::Back,
        CueRequest::GoTo(cue) => Command::GoTo(cue),
        CueRequest::Pause => Command::Pause,
        CueRequest::Resume => Command::Resume,
        CueRequest::Film(command) => Command::Film(command),
    };
    run_blocking(move || Ok(context.ask(Request::Application(json!(command)))?)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OptionRequest {
    of: Owner,
    name: String,
    /// `None` asks for the default.
    value: Option<String>,
}

async fn option(State(context): SharedContext, Json(request): Json<OptionRequest>) -> Answer {
    run_blocking(move || context.set_option(&request.of, &request.name, request.value.as_deref())).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LookRequest {
    /// A name from the catalogue.
    file: String,
    keys: LookKeys,
}

async fn look(State(context): SharedContext, Json(request): Json<LookRequest>) -> Answer {
    run_blocking(move || context.change_look(&request.file, &request.keys)).await
}

async fn viewpoints(State(context): SharedContext, Json(request): Json<ViewpointRequest>) -> Answer {
    run_blocking(move || context.on_viewpoint_request(request)).await
}

async fn tools(State(context): SharedContext, Json(request): Json<ToolsRequest>) -> Answer {
    run_blocking(move || context.on_tools_request(request)).await
}

async fn document(State(context): SharedContext, Json(request): Json<DocumentRequest>) -> Answer {
    run_blocking(move || context.on_document_request(request)).await
}

async fn previews(State(context): SharedContext, Json(keys): Json<Vec<String>>) -> Answer {
    run_blocking(move || Ok(context.previews.fetch(keys))).await
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClusterRequest {
    Overview,
    /// List the parameters, each tried on the site.
    Store,
    Set(Parameter),
    Reload,
    /// Steer the show that has this id on the hub.
    Attach(u64),
    Detach,
    /// Stop the show that has this id on the hub.
    Stop(u64),
    /// Fetch the log of this host.
    Logs(String),
}

async fn cluster(State(context): SharedContext, Json(request): Json<ClusterRequest>) -> Answer {
    let own_show = context.state.lock().own_pid();
    run_blocking(move || {
        let hub = context.hub.as_ref().ok_or(RouteError::NoCluster)?;
        match request {
            ClusterRequest::Overview => return Ok(hub.overview(own_show)?),
            ClusterRequest::Store => return Ok(hub.describe_store()?),
            ClusterRequest::Logs(host) => return Ok(hub.logs(&host)?),
            ClusterRequest::Set(parameter) => return Ok(json!({"applies": hub.set(parameter)?})),
            ClusterRequest::Reload => {
                let reloaded = hub.reload(own_show)?;
                context.read_site_again();
                return Ok(json!(reloaded));
            }
            ClusterRequest::Attach(id) => attach(hub, id, &context.state)?,
            ClusterRequest::Detach => context.state.lock().detach(),
            ClusterRequest::Stop(id) => hub.stop(id)?,
        }
        Ok(Value::Null)
    })
    .await
}
