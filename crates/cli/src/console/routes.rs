//! The page's files, and what it may ask. The guard comes before all of them.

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

use super::board::{Board, Phase, Seen};
use super::catalogue::Catalogue;
use super::guard::{self, Guard};
use super::hub::Hub;
use super::options::Template;
use super::stage::{Stage, Wish};

const MOST_BODY_BYTES: usize = 16 << 10;
/// Requests that may wait for a disk or the hub at one time.
static WAITING: Semaphore = Semaphore::const_new(16);

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "cluster.js",
    "dom.js",
    "gestures.js",
    "log.js",
    "main.js",
    "nodes.js",
    "room.js",
    "shows.js",
    "wall.js"
];

pub struct Room {
    pub board: Board,
    pub catalogue: Catalogue,
    pub template: Template,
    pub stage: Stage,
    pub hub: Option<Hub>,
}

type Shared = State<Arc<Room>>;
/// A refusal is a sentence for the operator.
type Answer = Result<Json<Value>, (StatusCode, String)>;

pub fn router(room: Arc<Room>, guard: Guard) -> Router {
    let routes = Router::new()
        .route("/api/look", post(look))
        .route("/api/models", post(models))
        .route("/api/start", post(start))
        .route("/api/stop", post(stop))
        .route("/api/steer", post(steer))
        .route("/api/cluster", post(cluster))
        .fallback_service(get(page))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .with_state(room);
    // Around the whole router, which would else add a route's methods to the guard's refusal.
    Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(Arc::new(guard), guard::check))
}

/// Its name and its text.
pub fn file(path: &str) -> Option<(&'static str, &'static str)> {
    let name = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    FILES.iter().copied().find(|file| file.0 == name)
}

async fn page(uri: Uri) -> Response {
    let Some((name, text)) = file(uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], text).into_response()
}

fn busy() -> (StatusCode, String) {
    (StatusCode::SERVICE_UNAVAILABLE, "the console is busy; try again".into())
}

fn wish(room: &Room, wish: Wish) -> Answer {
    room.stage.wish(wish).then_some(Json(Value::Null)).ok_or_else(busy)
}

/// Off the thread that serves everyone else.
async fn waiting<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, (StatusCode, String)> {
    let permit = WAITING.try_acquire().map_err(|_| busy())?;
    let (result, _) = tokio::task::spawn_blocking(move || (work(), permit)).await.map_err(|_| busy())?;
    result.map_err(|error| (StatusCode::CONFLICT, cyclorama_files::without_error_numbers(error)))
}

/// Thumbnails are made only because of this, and so only while someone looks.
async fn look(State(room): Shared, Json(seen): Json<Seen>) -> Json<Value> {
    room.stage.wish(Wish::Tell(Request::Look));
    Json(room.board.open().since(seen))
}

async fn models(State(room): Shared) -> Answer {
    waiting(move || {
        let (listing, choices) = (room.catalogue.list(), room.template.choices());
        Ok(Json(json!({"listing": listing, "choices": choices, "has_cluster": room.hub.is_some()})))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    /// `None` is the demo scene.
    model: Option<String>,
    #[serde(default)]
    options: BTreeMap<String, String>,
}

async fn start(State(room): Shared, Json(Start { model, options }): Json<Start>) -> Answer {
    let (theirs, name) = (room.clone(), model.clone());
    let command = waiting(move || {
        let Some(name) = name else { return theirs.template.command(None, &options) };
        let entry = theirs.catalogue.list().files.remove(&name).ok_or("the folders hold no such model")?;
        theirs.template.command(Some((&name, &entry.path)), &options)
    });
    wish(&room, Wish::Start(model, Box::new(command.await?)))
}

async fn stop(State(room): Shared) -> Answer {
    wish(&room, Wish::Stop)
}

async fn steer(State(room): Shared, Json(request): Json<Request>) -> Answer {
    if !matches!(room.board.open().phase, Phase::Starting | Phase::Running) {
        return Err((StatusCode::CONFLICT, "no show runs".into()));
    }
    wish(&room, Wish::Tell(request))
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ToHub {
    Survey,
    Set(Parameter),
    Reload,
    Stop(u64),
    Logs(String),
}

async fn cluster(State(room): Shared, Json(request): Json<ToHub>) -> Answer {
    let own = room.board.open().pid;
    waiting(move || {
        let hub = room.hub.as_ref().ok_or("the console was started without --cluster")?;
        let done = |()| Value::Null;
        Ok(Json(match request {
            ToHub::Survey => hub.survey(own)?,
            ToHub::Set(parameter) => hub.set(parameter).map(done)?,
            ToHub::Reload => hub.reload(own).map(done)?,
            ToHub::Stop(id) => hub.stop(id).map(done)?,
            ToHub::Logs(host) => hub.logs(&host)?,
        }))
    })
    .await
}
