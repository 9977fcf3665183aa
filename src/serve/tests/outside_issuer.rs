use std::sync::Arc;

use axum::response::IntoResponse;
use headgate_access::jwt::testing::Signer;
use headgate_tool_tests::fixture::SITE;
use parking_lot::Mutex;

use super::*;

struct Issuer {
    url: String,
    signer: Signer,
    /// By path.
    documents: Arc<Mutex<Value>>,
}

impl Issuer {
    async fn trusted_by(served: &Served) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, signer) = (format!("http://{}", listener.local_addr().unwrap()), Signer::new("1"));
        let documents = Arc::new(Mutex::new(json!({
            "/.well-known/openid-configuration": { "issuer": url, "jwks_uri": format!("{url}/keys") },
            "/keys": signer.key_set(),
            "/revoked": { "revoked": ["lost"] },
        })));
        let published = documents.clone();
        let routes = axum::Router::new().fallback(async move |uri: http::Uri| {
            published
                .lock()
                .get(uri.path())
                .cloned()
                .map(headgate_net::Json)
                .ok_or(http::StatusCode::NOT_FOUND)
                .into_response()
        });
        tokio::spawn(axum::serve(listener, routes).into_future());
        served
            .site
            .apply(&format!("oauth_issuer = \"{url}\"\noauth_revocation_list = \"{url}/revoked\"\n{SITE}"))
            .await;
        served.site.run("link_account", json!({ "user": "admin", "subject": "kim" })).await;
        Self { url, signer, documents }
    }

    fn token(&self, name: &str, value: &str) -> String {
        let expiry = jiff::Timestamp::now().as_second() + 600;
        let mut claims = json!({ "iss": self.url, "aud": "http://127.0.0.1:5700/mcp", "exp": expiry, "sub": "kim", "scope": "aot.read" });
        claims[name] = json!(value);
        self.signer.sign(&claims)
    }
}

async fn skip(minutes: u64) {
    time::pause();
    time::advance(Duration::from_mins(minutes)).await;
    time::resume();
}

#[tokio::test]
async fn a_token_needs_a_linked_account_and_has_its_own_scopes() {
    let served = Served::new().await;
    let issuer = Issuer::trusted_by(&served).await;
    let metadata = served.request("GET /.well-known/oauth-protected-resource", &[], "").await.json();
    assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
    assert_eq!(served.request("POST /oauth/token", &[], "").await.status, 404);

    for (name, value, status, error) in [
        ("sub", "admin", 403, "account_not_linked"),
        ("scope", "openid", 403, "insufficient_scope"),
        ("aud", &format!("http://{}/mcp", served.address), 401, "invalid_token"),
        ("jti", "lost", 401, "invalid_token"),
    ] {
        let refused = served.call_with(&issuer.token(name, value), read_call()).await;
        assert_eq!((refused.status, &refused.json()["error"]), (status, &json!(error)));
    }
    let (control, read) = (issuer.token("scope", "aot.read aot.control"), issuer.token("jti", "1"));
    assert_eq!(served.call_with(&control, write_call()).await.reply()["call_state"], "pending_approval");
    assert_eq!(served.call_with(&read, write_call()).await.reply()["reason_code"], "insufficient_role");

    let access = &served.site.gate.context().access;
    served.site.run("revoke_key", json!({ "key": access.keys()[1].id })).await;
    assert!(access.keys()[2].revoked && access.linked_accounts().is_empty());
    assert_eq!(served.call_with(&read, read_call()).await.status, 403);
    served.site.run("link_account", json!({ "user": "admin", "subject": "kim" })).await;
    assert_eq!(served.call_with(&read, read_call()).await.status, 200);
    served.site.run("unlink_account", json!({ "subject": "kim" })).await;
    assert!(access.keys()[3].revoked);
    assert_eq!(served.call_with(&read, read_call()).await.status, 403);
}

#[tokio::test]
async fn keys_rotate_and_a_lost_revocation_list_shuts_tokens_out_but_not_keys() {
    let served = Served::new().await;
    let mut issuer = Issuer::trusted_by(&served).await;
    let status = async |token: &str| served.call_with(token, read_call()).await.status;
    let old = issuer.token("jti", "1");
    assert_eq!(status(&old).await, 200);
    issuer.signer = Signer::new("2");
    issuer.documents.lock()["/keys"] = issuer.signer.key_set();
    skip(1).await;
    let new = issuer.token("jti", "2");
    assert_eq!((status(&new).await, status(&old).await), (200, 401));

    issuer.documents.lock()["/revoked"] = json!("under maintenance");
    skip(2).await;
    assert_eq!(status(&new).await, 200);
    skip(15).await;
    assert_eq!((status(&new).await, status(&served.key).await), (503, 200));
}
