//! An outside knowledge server with its authorization server. It speaks MCP's older revision, over SSE.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use headgate_net::Json;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

#[derive(Default)]
pub struct Books {
    pub origin: String,
    /// Of the consent that was given last.
    pub challenge: String,
    /// The one access token and the one refresh token that work.
    pub access: Option<String>,
    pub refresh: Option<String>,
    pub issued: u32,
    pub is_down: bool,
    pub calls: Vec<Value>,
}

type Shared = State<Arc<Mutex<Books>>>;

pub struct KnowledgeServer {
    pub origin: String,
    pub books: Arc<Mutex<Books>>,
    _server: JoinSet<()>,
}

impl KnowledgeServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let books = Arc::new(Mutex::new(Books { origin: origin.clone(), ..Books::default() }));
        let resource = json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [format!("{origin}/auth")] });
        let issuer = json!({
            "issuer": format!("{origin}/auth"), "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"), "registration_endpoint": format!("{origin}/register"),
            "code_challenge_methods_supported": ["S256"], "authorization_response_iss_parameter_supported": true,
        });
        let router = Router::new()
            .route("/about", get(async move || Json(resource)))
            .route("/auth/.well-known/openid-configuration", get(async move || Json(issuer)))
            .route("/register", post(async || Json(json!({ "client_id": "registered" }))))
            .route("/token", post(token))
            .route("/mcp", post(mcp))
            .with_state(books.clone());
        let mut server = JoinSet::new();
        server.spawn(async move { axum::serve(listener, router).await.unwrap() });
        Self { origin, books, _server: server }
    }
}

async fn token(State(books): Shared, Form(form): Form<HashMap<String, String>>) -> Response {
    let mut books = books.lock();
    let is_granted = match form["grant_type"].as_str() {
        _ if books.is_down => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        "refresh_token" => form.get("refresh_token") == books.refresh.as_ref(),
        _ => URL_SAFE_NO_PAD.encode(digest(&SHA256, form["code_verifier"].as_bytes())) == books.challenge,
    };
    if !is_granted || form["client_id"] != "registered" || form["resource"] != format!("{}/mcp", books.origin)
    {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" }))).into_response();
    }
    books.issued += 1;
    books.access = Some(format!("access-{}", books.issued));
    books.refresh = Some(format!("refresh-{}", books.issued));
    Json(json!({ "access_token": books.access, "refresh_token": books.refresh, "expires_in": 3600 }))
        .into_response()
}

async fn mcp(State(books): Shared, headers: HeaderMap, Json(message): Json<Value>) -> Response {
    let mut books = books.lock();
    let bearer = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if bearer.is_none() || bearer != books.access.as_deref() {
        let challenge =
            format!(r#"Bearer realm="a, b", resource_metadata="{}/about", scope="read write""#, books.origin);
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
    }
    let result = match message["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "hub", "version": "1" },
        }),
        "notifications/initialized" => return StatusCode::ACCEPTED.into_response(),
        "tools/list" => {
            let schema = json!({ "type": "object", "properties": { "words": { "type": "string" } } });
            let names = ["search_nodes", "get_node", "add_knowledge", "ask_knowledge_base"];
            json!({ "tools": names.map(|name| json!({ "name": name, "inputSchema": schema })) })
        }
        "tools/call" => {
            books.calls.push(json!([message["params"]["name"], message["params"]["arguments"]]));
            let text = format!(
                r#"{{"title": "Pruning", "url": "{}/nodes/7", "see": "https://example.org/a"}}"#,
                books.origin
            );
            json!({ "content": [{ "type": "text", "text": text }] })
        }
        _ => return (StatusCode::BAD_REQUEST, "Send initialize first.").into_response(),
    };
    let answer = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
    ([("content-type", "text/event-stream")], format!("event: message\ndata: {answer}\n\n")).into_response()
}
