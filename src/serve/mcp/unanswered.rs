//! Keeps count of a connection's unanswered requests. Alone, rmcp reads requests without limit, and
//! gives up on answers 5 s after the input ends, which is less than closing a valve can take.

use std::collections::HashSet;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, CustomNotification, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::watch;

use super::MOST_AT_ONCE;

/// The last message, once the input has ended and all is answered. A daemon that dies sends none.
pub fn farewell() -> ServerJsonRpcMessage {
    let finished = CustomNotification::new("notifications/headgate/finished", None);
    JsonRpcMessage::notification(ServerNotification::CustomNotification(finished))
}

pub struct Unanswered<T> {
    transport: T,
    ids: watch::Sender<HashSet<RequestId>>,
    input_ended: watch::Sender<bool>,
}

impl<T> Unanswered<T> {
    pub fn over(transport: T) -> Self {
        Self { transport, ids: watch::Sender::default(), input_ended: watch::Sender::default() }
    }

    /// Once it is true, no answer to a prompt can come.
    pub fn input_ended(&self) -> watch::Receiver<bool> {
        self.input_ended.subscribe()
    }

    fn note(&self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                self.ids.send_if_modified(|ids| ids.insert(request.id.clone()));
            }
            JsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification {
                    forget(&self.ids, cancelled.params.request_id.as_ref());
                }
            }
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Unanswered<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        let (sending, ids) = (self.transport.send(message), self.ids.clone());
        async move {
            let sent = sending.await;
            forget(&ids, answered.as_ref());
            sent
        }
    }

    /// rmcp drops this future whenever it has something else to do, so its state is kept in `self`.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut ids = self.ids.subscribe();
        let has_ended = *self.input_ended.borrow();
        if !has_ended {
            ids.wait_for(|ids| ids.len() < MOST_AT_ONCE).await.ok()?;
            if let Some(message) = self.transport.receive().await {
                self.note(&message);
                return Some(message);
            }
            self.input_ended.send_replace(true);
        }
        ids.wait_for(HashSet::is_empty).await.ok()?;
        self.transport.send(farewell()).await.ok();
        None
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}

fn forget(ids: &watch::Sender<HashSet<RequestId>>, id: Option<&RequestId>) {
    ids.send_if_modified(|ids| id.is_some_and(|id| ids.remove(id)));
}
