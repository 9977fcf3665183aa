//! A person's own chats with the built-in assistant. Not even an administrator reads another's.

use headgate_access::Permission;
use headgate_records::assistant::conversations::{self, ConversationId, Heading, Turn};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::for_people;
use crate::record::not_found;
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListConversations {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Conversations {
    pub count: usize,
    pub conversations: Vec<Heading>,
}

impl Tool for ListConversations {
    const SPEC: Spec = for_people(
        "list_conversations",
        "Your chats",
        Class::Read,
        Permission::UseAiChat,
        "Your own conversations with the built-in assistant, the last used first.",
    );
    type Output = Conversations;
}

impl ReadTool for ListConversations {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Conversations, Failure> {
        let owner = caller.identity.user.clone();
        let conversations = context.store.read(move |db| conversations::list(db, &owner)).await?;
        Ok(Conversations { count: conversations.len(), conversations })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetConversation {
    pub conversation_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Conversation {
    pub conversation_id: ConversationId,
    pub turns: Vec<Turn>,
}

impl Conversation {
    /// It blocks.
    fn own(context: &Context, typed: &str) -> Result<Self, Failure> {
        let conversation_id = typed.parse().map_err(|_| not_found("conversation", typed))?;
        let turns =
            context.read(|db| conversations::turns(db, &context.caller.identity.user, conversation_id))?;
        if turns.is_empty() {
            Err(not_found("conversation", typed))
        } else {
            Ok(Self { conversation_id, turns })
        }
    }
}

impl Tool for GetConversation {
    const SPEC: Spec = for_people(
        "get_conversation",
        "Read a chat",
        Class::Read,
        Permission::UseAiChat,
        "The questions and answers of one of your own conversations.",
    );
    type Output = Conversation;
}

impl ReadTool for GetConversation {
    async fn read(self, context: &Context, _: &Caller) -> Result<Conversation, Failure> {
        context.off_thread(move |context| Conversation::own(context, &self.conversation_id)).await
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteConversation {
    pub conversation_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ConversationDeleted {
    pub conversation_id: ConversationId,
}

impl Tool for DeleteConversation {
    const SPEC: Spec = for_people(
        "delete_conversation",
        "Delete a chat",
        Class::Record,
        Permission::UseAiChat,
        "Deletes one of your own conversations.",
    );
    type Output = ConversationDeleted;
}

impl WriteTool for DeleteConversation {
    type Change = ConversationDeleted;

    fn propose(self, context: &Context) -> Result<ConversationDeleted, Failure> {
        Ok(ConversationDeleted {
            conversation_id: Conversation::own(context, &self.conversation_id)?.conversation_id,
        })
    }
}

impl Change for ConversationDeleted {
    type Output = Self;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of("Delete the conversation."))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Self, Failure> {
        let (owner, id) = (by.clone(), self.conversation_id);
        context.store.write(move |db| conversations::delete(db, &owner, id)).await?;
        Ok(self)
    }
}
