//! Who may ask: only the console's own page, at its own address, with the token.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use cyclorama::Error;
use subtle::ConstantTimeEq;

use super::listener::Listener;

const TOKEN_DIGITS: usize = 32;
const MAX_TOKEN_FILE_BYTES: u64 = 1000;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, browsers may give the page's own requests the origin `null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// It has no `Debug` and no `Display`, so that it cannot slip into a log.
pub struct Token(String);

impl Token {
    pub fn new() -> Result<Self, Error> {
        let mut bytes = [0; TOKEN_DIGITS / 2];
        getrandom::fill(&mut bytes).map_err(|cause| format!("there are no random numbers for a token: {cause}"))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    /// The folder and the file are made for their owner only, if they are not there.
    pub fn kept_in(folder: &Path) -> Result<Self, Error> {
        let (path, mut text) = (folder.join("token"), Self::new()?.0);
        let mut keep = || {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            match File::options().write(true).create_new(true).mode(0o600).open(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    cyclorama_files::read_text(&path, MAX_TOKEN_FILE_BYTES).map(|kept| text = kept)
                }
                file => writeln!(file?, "{text}"),
            }
        };
        keep().map_err(|cause| format!("cannot keep the token in {}: {cause}", path.display()))?;
        match text.trim() {
            token if token.len() == TOKEN_DIGITS && token.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
                Ok(Self(token.to_ascii_lowercase()))
            }
            _ => Err(format!("{} holds no token; remove it, and a new one is made", path.display()).into()),
        }
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

pub struct Guard {
    token: Token,
    scheme: &'static str,
    /// Without ports, which a tunnel may change.
    hosts: Vec<String>,
}

impl Guard {
    pub fn new(token: Token, listener: &Listener) -> Self {
        Self { token, scheme: listener.scheme(), hosts: listener.names() }
    }

    /// A name that an attacker has pointed at this address is not ours.
    fn is_own(&self, headers: &HeaderMap) -> bool {
        let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return false };
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |parts| parts.0);
        self.hosts.iter().any(|own| own.eq_ignore_ascii_case(name))
            && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("{}://{host}", self.scheme))
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(header::AUTHORIZATION).and_then(|given| given.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| given.ct_eq(self.token.0.as_bytes()).into())
    }
}

/// Before any route, known or not. Only the page's files, which are the same everywhere, need no token.
pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let is_file = request.method() == "GET" && super::routes::file(request.uri().path()).is_some();
    let refuse = |status, why: &'static str| (status, [(header::CONNECTION, "close")], why).into_response();
    let mut response = if !guard.is_own(request.headers()) {
        refuse(StatusCode::FORBIDDEN, "use the link that \"cyclorama console\" printed")
    } else if is_file || guard.has_token(request.headers()) {
        next.run(request).await
    } else {
        refuse(StatusCode::UNAUTHORIZED, "the token is missing or wrong")
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
