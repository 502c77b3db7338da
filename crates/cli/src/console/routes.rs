//! The HTTP routes: the page's files, and the requests that the page makes. The guard comes before all of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use cyclorama::Error;
use cyclorama::remote::Request;
use cyclorama_cluster::hub::Parameter;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::assets::Asset;
use super::catalogue::{Catalogue, Entry};
use super::guard::{self, Guard};
use super::hub::Hub;
use super::runner::{Busy, Event, Launch, RunnerHandle};
use super::state::{Cursor, SharedState};
use super::template::CommandTemplate;

const MAX_BODY_BYTES: usize = 16 << 10;
/// Limits how many requests may wait for a disk or the hub at one time.
static BLOCKING_PERMITS: Semaphore = Semaphore::const_new(16);

/// What the routes work with.
pub struct Context {
    pub state: SharedState,
    pub catalogue: Catalogue,
    pub template: CommandTemplate,
    pub runner: RunnerHandle,
    pub hub: Option<Hub>,
}

type SharedContext = State<Arc<Context>>;
type Answer = Result<Json<Value>, Refusal>;

/// Why a request was not carried out. The page shows the response's text to the operator.
enum Refusal {
    Busy,
    NoShow,
    Failed(Error),
}

impl From<Busy> for Refusal {
    fn from(_: Busy) -> Self {
        Self::Busy
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match self {
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "the console is busy; try again").into_response(),
            Self::NoShow => (StatusCode::CONFLICT, "no show runs").into_response(),
            Self::Failed(error) => {
                (StatusCode::CONFLICT, cyclorama_files::without_error_numbers(error)).into_response()
            }
        }
    }
}

pub fn router(context: Context, guard: Guard) -> Router {
    let routes = Router::new()
        .route("/api/poll", post(poll))
        .route("/api/models", post(models))
        .route("/api/start", post(start))
        .route("/api/stop", post(stop))
        .route("/api/steer", post(steer))
        .route("/api/cluster", post(cluster))
        .fallback_service(get(asset))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Arc::new(context));
    // The guard wraps the whole router. As a layer inside it, a refusal would reveal which methods a route allows.
    Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(Arc::new(guard), guard::check))
}

async fn asset(uri: Uri) -> Response {
    match Asset::find(uri.path()) {
        Some(asset) => ([(header::CONTENT_TYPE, asset.content_type())], asset.text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn send_to_runner(context: &Context, event: Event) -> Answer {
    context.runner.try_send(event)?;
    Ok(Json(Value::Null))
}

/// Does work that may wait, away from the one thread that serves all browsers.
async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Refusal> {
    let permit = BLOCKING_PERMITS.try_acquire().map_err(|_| Refusal::Busy)?;
    let task = tokio::task::spawn_blocking(move || {
        // The work keeps its permit even if the browser hangs up.
        let _permit = permit;
        work()
    });
    task.await.map_err(|_| Refusal::Busy)?.map_err(Refusal::Failed)
}

/// Only a poll asks for thumbnails, so none are made while no page is open.
async fn poll(State(context): SharedContext, Json(seen): Json<Cursor>) -> Json<Value> {
    context.runner.try_send(Event::Forward(Request::Look)).ok();
    Json(context.state.lock().since(seen))
}

async fn models(State(context): SharedContext) -> Answer {
    run_blocking(move || {
        Ok(Json(json!({
            "listing": context.catalogue.list(),
            "choices": context.template.open_choices(),
            "has_cluster": context.hub.is_some(),
        })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StartRequest {
    /// A name from the catalogue, or `None` for the demo scene.
    model: Option<String>,
    #[serde(default)]
    options: BTreeMap<String, String>,
}

async fn start(State(context): SharedContext, Json(request): Json<StartRequest>) -> Answer {
    let worker_context = context.clone();
    let launch = run_blocking(move || prepare_launch(&worker_context, request)).await?;
    send_to_runner(&context, Event::Start(Box::new(launch)))
}

fn prepare_launch(context: &Context, request: StartRequest) -> Result<Launch, Error> {
    let entry: Option<Entry> = match &request.model {
        Some(name) => Some(context.catalogue.find(name).ok_or("the folders hold no such model")?),
        None => None,
    };
    let command = context.template.command(entry.as_ref(), &request.options)?;
    Ok(Launch { model: request.model, command })
}

async fn stop(State(context): SharedContext) -> Answer {
    send_to_runner(&context, Event::Stop)
}

async fn steer(State(context): SharedContext, Json(request): Json<Request>) -> Answer {
    if !context.state.lock().is_live() {
        return Err(Refusal::NoShow);
    }
    send_to_runner(&context, Event::Forward(request))
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClusterRequest {
    Overview,
    Set(Parameter),
    Reload,
    /// Stop the show that has this id on the hub.
    Stop(u64),
    /// Fetch the log of this host.
    Logs(String),
}

async fn cluster(State(context): SharedContext, Json(request): Json<ClusterRequest>) -> Answer {
    let own_show = context.state.lock().pid;
    run_blocking(move || {
        let hub = context.hub.as_ref().ok_or("the console was started without --cluster")?;
        match request {
            ClusterRequest::Overview => return hub.overview(own_show).map(Json),
            ClusterRequest::Logs(host) => return hub.logs(&host).map(Json),
            ClusterRequest::Set(parameter) => hub.set(parameter)?,
            ClusterRequest::Reload => hub.reload(own_show)?,
            ClusterRequest::Stop(id) => hub.stop(id)?,
        }
        Ok(Json(Value::Null))
    })
    .await
}
