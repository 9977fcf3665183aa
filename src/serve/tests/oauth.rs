use std::collections::HashMap;

use headgate_access::{Permission, Proof};
use jiff::{Timestamp, ToSpan};

use super::browser::{Browser, encode};
use super::*;

const REDIRECT: &str = "https://assistant.example/callback";
/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

struct Client<'a> {
    served: &'a Served,
    id: String,
}

async fn send(served: &Served, path: &str, body: &str) -> Answer {
    served.request(&format!("POST /oauth/{path}"), &[&format!("Content-Length: {}", body.len())], body).await
}

fn overridden(usual: &[(&str, &str)], changes: &[(&str, &str)]) -> String {
    let pairs: HashMap<_, _> = usual.iter().chain(changes).copied().collect();
    encode(&Vec::from_iter(pairs))
}

fn answer_in(location: &str) -> HashMap<String, String> {
    assert!(location.starts_with(REDIRECT), "{location}");
    url::Url::parse(location).unwrap().query_pairs().into_owned().collect()
}

fn text<'a>(tokens: &'a Value, name: &str) -> &'a str {
    tokens[name].as_str().unwrap_or_else(|| panic!("{tokens}"))
}

impl<'a> Client<'a> {
    async fn register(served: &'a Served) -> Self {
        let metadata = json!({ "client_name": "<i>Helper", "redirect_uris": [REDIRECT] });
        Self {
            served,
            id: text(&send(served, "register", &metadata.to_string()).await.json(), "client_id").to_owned(),
        }
    }

    fn authorization(&self, changes: &[(&str, &str)]) -> String {
        let resource = format!("{}/mcp", self.served.url());
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("state", "a&b"),
            ("resource", &resource),
        ];
        format!("/oauth/authorize?{}", overridden(&usual, changes))
    }

    async fn code(&self, person: &mut Browser<'_>, ticked: &[&str]) -> String {
        let fields: Vec<_> = ticked.iter().chain(&["allow"]).map(|name| (*name, "true")).collect();
        let answer = answer_in(person.submit(&self.authorization(&[]), &fields).await.header("location"));
        assert_eq!((&*answer["state"], &answer["iss"]), ("a&b", &self.served.url()));
        answer["code"].clone()
    }

    async fn redeem(&self, code: &str, changes: &[(&str, &str)]) -> Value {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", &self.id),
            ("code", code),
            ("redirect_uri", REDIRECT),
            ("code_verifier", VERIFIER),
        ];
        send(self.served, "token", &overridden(&usual, changes)).await.json()
    }

    async fn connect(&self, person: &mut Browser<'_>, ticked: &[&str]) -> Value {
        self.redeem(&self.code(person, ticked).await, &[]).await
    }

    async fn refresh(&self, token: &str) -> Value {
        let form =
            encode(&[("grant_type", "refresh_token"), ("client_id", &self.id), ("refresh_token", token)]);
        send(self.served, "token", &form).await.json()
    }

    async fn works(&self, tokens: &Value) -> bool {
        self.served.call_with(text(tokens, "access_token"), read_call()).await.status == 200
    }
}

#[tokio::test]
async fn the_challenge_leads_to_metadata_under_the_name_that_was_called() {
    let served = Served::new().await;
    let (host, base) = ("Host: localhost:81", "http://localhost:81");
    let path = "/.well-known/oauth-protected-resource/mcp";
    assert!(
        served
            .post(&[host], "{}")
            .await
            .header("www-authenticate")
            .contains(&format!(r#"resource_metadata="{base}{path}""#))
    );
    let resource = served.request(&format!("GET {path}"), &[host], "").await.json();
    assert_eq!(
        (&resource["resource"], &resource["authorization_servers"]),
        (&json!(format!("{base}/mcp")), &json!([base]))
    );
    let server = served.request("GET /.well-known/oauth-authorization-server", &[host], "").await.json();
    assert_eq!(
        (&server["issuer"], &server["code_challenge_methods_supported"]),
        (&json!(base), &json!(["S256"]))
    );
}

#[tokio::test]
async fn a_token_is_an_assistant_within_what_the_person_ticked() {
    let served = Served::new().await;
    let (client, mut admin) = (Client::register(&served).await, served.signed_in("admin", "").await);
    admin.get(&client.authorization(&[])).await.assert_says(&["&#60;i&#62;Helper", "assistant.example"]);
    for (ticked, scope, state) in [
        (&[][..], "aot.read", "refused"),
        (&["config"], "aot.read aot.config", "refused"),
        (&["control"], "aot.read aot.control", "pending_approval"),
    ] {
        let tokens = client.connect(&mut admin, ticked).await;
        assert_eq!(tokens["scope"], scope);
        let token = text(&tokens, "access_token");
        let asked = served.call_with(token, write_call()).await.reply();
        assert_eq!(asked["call_state"], state);
        let identity = served.site.gate.context().access.authenticate_token(token, Timestamp::now()).unwrap();
        assert_eq!(identity.can(Permission::EditSettings), ticked == ["config"]);
        assert!(identity.key.is_some() && !identity.can(Permission::EditUsers));
    }
    assert!(served.site.on().is_empty());
    let mut monitor = served.signed_in("kim", "monitor").await;
    assert_eq!(client.connect(&mut monitor, &["control", "config"]).await["scope"], "aot.read");
    let modest = client.authorization(&[("scope", "aot.read offline_access")]);
    let answer =
        answer_in(admin.submit(&modest, &[("allow", "true"), ("control", "true")]).await.header("location"));
    assert_eq!(client.redeem(&answer["code"], &[]).await["scope"], "aot.read");
}

#[tokio::test]
async fn a_faulty_request_redirects_nowhere_by_itself_and_yields_no_code() {
    let served = Served::new().await;
    let (client, mut admin) = (Client::register(&served).await, served.signed_in("admin", "").await);
    let own_document = format!("https://{}/client.json", served.address);
    for (change, error) in [
        (("redirect_uri", "https://assistant.example/callback/"), None),
        (("client_id", "hgc_damaged"), None),
        (("client_id", &own_document), None),
        (("code_challenge_method", "plain"), Some("invalid_request")),
        (("code_challenge", ""), Some("invalid_request")),
        (("response_type", "token"), Some("unsupported_response_type")),
        (("resource", "https://other.example/mcp"), Some("invalid_target")),
    ] {
        assert_eq!(admin.get(&client.authorization(&[change])).await.status, 400, "{change:?}");
        let forced = admin.submit(&client.authorization(&[change]), &[("allow", "true")]).await;
        let told = (forced.status == 303).then(|| answer_in(forced.header("location"))["error"].clone());
        assert_eq!(told.as_deref(), error);
    }
    admin
        .get(&client.authorization(&[("client_id", &own_document)]))
        .await
        .assert_says(&["not a public address"]);
    let refused =
        answer_in(admin.submit(&client.authorization(&[]), &[("allow", "false")]).await.header("location"));
    assert!(
        refused["error"] == "access_denied" && refused.contains_key("iss") && !refused.contains_key("code")
    );
    assert_eq!(served.site.gate.context().access.keys().len(), 1);

    for (uri, error) in [
        ("http://assistant.example/", "invalid_redirect_uri"),
        (&format!("{REDIRECT}{}", "x".repeat(2000)), "invalid_client_metadata"),
    ] {
        assert_eq!(
            send(&served, "register", &json!({ "redirect_uris": [uri] }).to_string()).await.json()["error"],
            error
        );
    }
}

#[tokio::test]
async fn a_code_works_once_and_only_with_its_proof() {
    let served = Served::new().await;
    let (client, mut admin) = (Client::register(&served).await, served.signed_in("admin", "").await);
    let code = client.code(&mut admin, &[]).await;
    for change in
        [("code_verifier", CHALLENGE), ("redirect_uri", "https://assistant.example/"), ("client_id", "other")]
    {
        assert_eq!(client.redeem(&code, &[change]).await["error"], "invalid_grant");
    }
    assert_eq!(
        client.redeem(&code, &[("resource", "https://other.example")]).await["error"],
        "invalid_target"
    );
    assert_eq!(client.refresh(&code).await["error"], "invalid_grant");
    let (access, proof) = (&served.site.gate.context().access, Proof::of(REDIRECT.into(), VERIFIER));
    let late =
        access.trade_ticket(code.clone(), client.id.clone(), Some(proof), Timestamp::now() + 6.minutes());
    assert!(late.await.unwrap().is_none());

    let tokens = client.redeem(&code, &[]).await;
    assert!(client.works(&tokens).await);
    assert!(
        access.authenticate_token(text(&tokens, "access_token"), Timestamp::now() + 61.minutes()).is_none()
    );
    assert_eq!(client.redeem(&code, &[]).await["error"], "invalid_grant");
    assert!(!client.works(&tokens).await);
}

#[tokio::test]
async fn refresh_tokens_rotate_are_stored_hashed_and_end_the_connection_when_reused() {
    let served = Served::new().await;
    let (client, mut admin) = (Client::register(&served).await, served.signed_in("admin", "").await);
    let first = client.connect(&mut admin, &[]).await;
    let second = client.refresh(text(&first, "refresh_token")).await;
    let third = client.refresh(text(&second, "refresh_token")).await;
    assert!(client.works(&second).await && client.works(&third).await);
    assert_eq!(served.call_with(text(&third, "refresh_token"), read_call()).await.status, 401);
    for file in std::fs::read_dir(served.folder().path()).unwrap().map(|file| file.unwrap().path()) {
        let bytes = std::fs::read(file).unwrap_or_default();
        assert!(
            !bytes.windows(4).any(|start| [b"hga_", b"hgr_", b"hgs_"].iter().any(|prefix| start == *prefix))
        );
    }
    assert_eq!(client.refresh(text(&first, "refresh_token")).await["error"], "invalid_grant");
    assert!(!client.works(&third).await);
    assert_eq!(client.refresh(text(&third, "refresh_token")).await["error"], "invalid_grant");
}

#[tokio::test]
async fn the_client_the_person_and_an_administrator_can_each_revoke() {
    let served = Served::new().await;
    let (client, mut kim) = (Client::register(&served).await, served.signed_in("kim", "editor").await);
    let mut tokens = Vec::new();
    for _ in 0..3 {
        tokens.push(client.connect(&mut kim, &[]).await);
    }
    let page = kim.get("/account").await;
    page.assert_says(&["Helper 3"]);
    kim.submit("/account/revoke", &[("key", page.field("key").unwrap())]).await;
    served.site.run("revoke_key", json!({ "key": "<i>Helper 2" })).await;
    assert!(client.works(&tokens[2]).await);
    for token in [text(&tokens[2], "refresh_token"), "unknown"] {
        assert_eq!(send(&served, "revoke", &encode(&[("token", token)])).await.status, 200);
    }
    for tokens in &tokens {
        assert!(!client.works(tokens).await);
        assert_eq!(client.refresh(text(tokens, "refresh_token")).await["error"], "invalid_grant");
    }
    client.connect(&mut kim, &[]).await;
    assert_eq!(served.site.gate.context().access.keys().len(), 2);
}

#[tokio::test]
async fn a_hosted_assistant_connects_through_the_relay_and_every_limit_binds_its_token() {
    let served = Served::behind_a_relay().await;
    let (site, url) = (&served.site, served.url());
    assert!(served.post(&[], "{}").await.header("www-authenticate").contains(&format!("{url}/.well-known/")));
    let server = served.request("GET /.well-known/oauth-authorization-server", &[], "").await.json();
    assert_eq!(server["issuer"], url);
    let (client, mut kim) = (Client::register(&served).await, served.signed_in("kim", "editor").await);
    let (tokens, modest) =
        (client.connect(&mut kim, &["control"]).await, client.connect(&mut kim, &["config"]).await);
    let ask = async |tokens| served.call_with(text(tokens, "access_token"), write_call()).await.reply();
    assert!(text(&ask(&modest).await, "message").contains("has only aot.read aot.config"));

    let asked = ask(&tokens).await;
    let id = text(&asked, "confirmation_id");
    assert_eq!(asked["approval_url"], format!("{url}/approvals/{id}"));
    kim.submit("/approvals", &[("id", id), ("decision", "approve"), ("confirmed", "true")]).await;
    assert!(site.on().contains(&"Valve B".to_owned()));

    site.run("edit_group", json!({ "action": "add", "name": "Crew", "users": ["kim"], "covers": ["Lamp"] }))
        .await;
    assert_eq!(ask(&tokens).await["reason_code"], "group_scope");
    site.run("set_ai_switch", json!({ "switch": "advice-only", "on": true })).await;
    assert_eq!(ask(&tokens).await["reason_code"], "write_disabled");
    let bearer = format!("Authorization: Bearer {}", text(&tokens, "access_token"));
    for (on, status) in [(true, 200), (false, 503)] {
        site.run("set_ai_switch", json!({ "switch": "external-mcp", "on": on })).await;
        for line in ["GET /mcp/tools/list", "GET /api/v1/mcp/quality", "GET /metrics"] {
            assert_eq!(served.request(line, &[&bearer], "").await.status, status, "{line}");
        }
        assert_eq!(served.request("GET /metrics", &[&served.bearer()], "").await.status, 200);
    }
}
