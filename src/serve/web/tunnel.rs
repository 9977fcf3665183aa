//! Requests that come through a relay. They reach the same routes, and never count as local.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use headgate_relay::Ticket;
use headgate_relay::site::{Visit, attend};
use headgate_tools::Context;
use http::StatusCode;
use http::header::HOST;
use http::uri::Authority;

use super::address::Foreign;
use super::port::answer_requests;
use super::{Peer, refuse};

/// On a request that came through the relay: the site's address there, which stands for `public_url`.
#[derive(Clone)]
pub struct Tunnelled(pub String);

pub async fn serve(context: Context, router: Router) {
    let routes = Router::new().fallback_service(router);
    attend(context.folder, context.relay_url, move |Visit { peer, ticket, stream }| {
        answer_requests(
            stream,
            Peer(peer),
            routes.clone().layer(middleware::from_fn_with_state(ticket, mark)),
        )
    })
    .await;
}

/// The site's local names, such as `localhost`, are not for those who come from outside.
async fn mark(State(ticket): State<Arc<Ticket>>, mut request: Request, next: Next) -> Response {
    let called = request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    if !called.is_some_and(|called| called.host().eq_ignore_ascii_case(ticket.name.as_str())) {
        return refuse(StatusCode::FORBIDDEN, "forbidden", Foreign::Host);
    }
    request.extensions_mut().insert(Tunnelled(ticket.url()));
    next.run(request).await
}
