use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::extract::RawQuery;
use axum::response::Redirect;
use axum::routing::any;
use http::header::AUTHORIZATION;
use url::Host;

use super::*;

struct Server {
    address: SocketAddr,
    requests: Arc<AtomicUsize>,
}

impl Server {
    async fn start() -> Self {
        let requests = Arc::new(AtomicUsize::new(0));
        let count = requests.clone();
        let echo = async move |headers: HeaderMap, body: String| {
            count.fetch_add(1, Ordering::Relaxed);
            format!("{:?} {body}", headers.get(AUTHORIZATION))
        };
        let router = Router::new()
            .route("/echo", any(echo))
            .route("/to", any(async |RawQuery(to): RawQuery| Redirect::temporary(&to.unwrap())))
            .route("/loop", any(async || Redirect::temporary("/loop")))
            .route("/large", any(async || "x".repeat(100_000)))
            .route("/silent", any(std::future::pending::<()>));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { address, requests }
    }

    fn url(&self, host: &str, path: &str) -> Url {
        format!("http://{host}:{}{path}", self.address.port()).parse().unwrap()
    }
}

fn allowing(host: &str) -> Destination {
    Destination::Supplied { allowed_hosts: vec![Host::parse(host).unwrap()] }
}

async fn text(request: Request) -> Result<String, OutboundError> {
    let response = request.header(AUTHORIZATION, HeaderValue::from_static("secret")).send().await?;
    Ok(String::from_utf8(response.body).unwrap())
}

#[test]
fn only_ordinary_internet_addresses_are_public() {
    let public = "1.1.1.1 100.63.255.255 100.128.0.0 172.32.0.1 223.255.255.1 2606:4700::1 2001:4860::8 \
                  ::ffff:8.8.8.8 64:ff9b::808:808";
    let special = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 \
                   192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 \
                   64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1:: fc00::1 fd12::1 fe80::1 ff02::1";
    for (addresses, expected) in [(public, true), (special, false)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn a_supplied_address_is_judged_however_it_is_spelt() {
    let reach = |url: &str| Destination::PUBLIC.reach(&url.parse().unwrap());
    for url in ["http://2130706433/", "http://0x7f.1/", "http://127.1/", "https://[::ffff:7f00:1]/"] {
        assert!(matches!(reach(url), Err(OutboundError::NotPublic(_))), "{url}");
    }
    for url in ["file:///etc/hosts", "ftp://example.org/", "https://me:pw@example.org/"] {
        assert_eq!(reach(url), Err(OutboundError::NotWeb), "{url}");
    }
    assert_eq!(reach("https://example.org/"), Ok(guard::Reach::PublicOnly));
}

#[tokio::test]
async fn a_private_server_is_reached_only_if_registered_or_allowed() {
    let server = Server::start().await;
    for host in ["127.0.0.1", "localhost"] {
        let refused = text(Request::get(server.url(host, "/echo"), Destination::PUBLIC)).await;
        assert_eq!(refused, Err(OutboundError::NotPublic(host.to_owned())));
    }
    assert_eq!(server.requests.load(Ordering::Relaxed), 0);
    for destination in [Destination::Registered, allowing("127.0.0.1")] {
        let request = Request::post(server.url("127.0.0.1", "/echo"), destination).form(&[("a", "b&c")]);
        assert_eq!(text(request).await.unwrap(), "Some(\"secret\") a=b%26c");
    }
}

#[tokio::test]
async fn each_redirect_is_checked_and_headers_stay_at_their_origin() {
    let (first, second) = (Server::start().await, Server::start().await);
    let via =
        |to: Url, destination| text(Request::get(first.url("127.0.0.1", &format!("/to?{to}")), destination));
    assert_eq!(
        via(first.url("127.0.0.1", "/echo"), Destination::Registered).await.unwrap(),
        "Some(\"secret\") "
    );
    for (host, destination) in [("127.0.0.1", Destination::Registered), ("localhost", allowing("127.0.0.1"))]
    {
        assert_eq!(
            via(second.url(host, "/echo"), destination).await,
            Err(OutboundError::NotPublic(host.into()))
        );
    }
    assert_eq!(second.requests.load(Ordering::Relaxed), 0);
    assert_eq!(via(second.url("127.0.0.1", "/echo"), allowing("127.0.0.1")).await.unwrap(), "None ");

    let posted = Request::post(first.url("127.0.0.1", "/to?/echo"), Destination::Registered).send().await;
    assert_eq!(posted.unwrap().status, StatusCode::TEMPORARY_REDIRECT);
    let mut secure = Request::get("https://example.org".parse().unwrap(), Destination::PUBLIC);
    assert_eq!(secure.go_to("http://example.org".parse().unwrap()), Err(OutboundError::Downgrade));
}

#[tokio::test]
async fn size_time_and_redirects_are_capped() {
    let server = Server::start().await;
    let get = |path| Request::get(server.url("127.0.0.1", path), Destination::Registered);
    assert_eq!(text(get("/large").most_bytes(100_000)).await.unwrap().len(), 100_000);
    assert_eq!(text(get("/large").most_bytes(99_999)).await, Err(OutboundError::TooLarge(99_999)));
    assert_eq!(text(get("/loop")).await, Err(OutboundError::TooManyRedirects));
    let moment = Duration::from_millis(50);
    assert_eq!(text(get("/silent").within(moment)).await, Err(OutboundError::Timeout(moment)));
}

#[tokio::test]
async fn an_error_names_no_path_or_query() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hook/secret?token=secret", listener.local_addr().unwrap());
    tokio::spawn(async move { drop(listener.accept().await) });
    let error = text(Request::post(url.parse().unwrap(), Destination::Registered)).await.unwrap_err();
    assert!(matches!(&error, OutboundError::Unreachable(why) if !why.contains("secret")), "{error}");
}
