//! Access control: only the console's own page, at its own address and with the token, may make requests.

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

use super::assets::Asset;
use super::listener::HttpListener;

const TOKEN_DIGITS: usize = 32;
const MAX_TOKEN_FILE_BYTES: u64 = 1000;

const SECURITY_HEADERS: [(&str, &str); 6] = [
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

/// The operator's secret. It has no `Debug` and no `Display`, so that it cannot slip into a log.
pub struct Token(String);

impl Token {
    pub fn new() -> Result<Self, Error> {
        let mut bytes = [0; TOKEN_DIGITS / 2];
        getrandom::fill(&mut bytes).map_err(|cause| format!("there are no random numbers for a token: {cause}"))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    /// Reads the token in this folder, or stores a new one there that only the owner can read.
    pub fn kept_in(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("token");
        let text = read_or_create(folder, &path, Self::new()?.0)
            .map_err(|cause| format!("cannot keep the token in {}: {cause}", path.display()))?;
        let token = text.trim();
        if token.len() != TOKEN_DIGITS || !token.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(format!("{} holds no token; remove it, and a new one is made", path.display()).into());
        }
        Ok(Self(token.to_ascii_lowercase()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

/// Returns the text of the file, which is `new_text` if the file did not exist.
fn read_or_create(folder: &Path, path: &Path, new_text: String) -> std::io::Result<String> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Ok(mut file) => {
            writeln!(file, "{new_text}")?;
            Ok(new_text)
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            cyclorama_files::read_text(path, MAX_TOKEN_FILE_BYTES)
        }
        Err(error) => Err(error),
    }
}

pub struct Guard {
    token: Token,
    scheme: &'static str,
    /// The console's host names. Ports are not compared, because a tunnel may change them.
    hosts: Vec<String>,
}

impl Guard {
    pub fn new(token: Token, listener: &HttpListener) -> Self {
        Self { token, scheme: listener.scheme(), hosts: listener.names() }
    }

    /// Checking the host too defeats DNS rebinding, in which an attacker points a name of theirs at this address.
    fn is_same_origin(&self, headers: &HeaderMap) -> bool {
        let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return false };
        let name = match host.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() => name,
            _ => host,
        };
        let own_origin = format!("{}://{host}", self.scheme);
        self.hosts.iter().any(|own| own.eq_ignore_ascii_case(name))
            && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == own_origin)
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(header::AUTHORIZATION).and_then(|given| given.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| given.ct_eq(self.token.0.as_bytes()).into())
    }
}

/// Runs before any route, known or not. Only the page's files, which are the same everywhere, need no token.
pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let is_file = request.method() == "GET" && Asset::find(request.uri().path()).is_some();
    let refuse = |status, why: &'static str| (status, [(header::CONNECTION, "close")], why).into_response();
    let mut response = if !guard.is_same_origin(request.headers()) {
        refuse(StatusCode::FORBIDDEN, "use the link that \"cyclorama console\" printed")
    } else if is_file || guard.has_token(request.headers()) {
        next.run(request).await
    } else {
        refuse(StatusCode::UNAUTHORIZED, "the token is missing or wrong")
    };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
