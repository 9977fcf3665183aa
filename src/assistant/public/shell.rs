//! `run_command`, `read_file`, `write_file` and `share_file`.

use std::path::Path;

use headgate_tools::connections::sandbox::NoSandbox;
use headgate_tools::{Class, Context, Object, schema_of};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Mutex;

use super::SharedFiles;
use super::sandbox::command::MOST_MEMORY;
use super::sandbox::wire::{LARGEST_FILE, Ran};
use super::sandbox::{WORKSPACE, WORKSPACE_SIZE};
use super::skills::{self, SkillFile};
use super::workspace::Workspace;
use crate::ToolDefinition;

/// In bytes.
const READ_AT_ONCE: usize = 30_000;
const MOST_SHARED: usize = 10;

#[derive(Deserialize, JsonSchema)]
struct RunCommand {
    command: String,
    /// 5 to 240. Default 60.
    timeout_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct ReadFile {
    path: String,
    /// In bytes: an earlier result's next_offset.
    offset: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct WriteFile {
    path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
struct ShareFile {
    path: String,
}

pub fn definitions() -> [ToolDefinition; 4] {
    let define = |name: &str, description: &str, schema| ToolDefinition {
        name: name.to_owned(),
        description: description.to_owned(),
        schema,
    };
    [
        define("run_command", "Runs a bash command in the workspace.", schema_of::<RunCommand>(Class::Read)),
        define("read_file", "Reads a text file of the workspace.", schema_of::<ReadFile>(Class::Read)),
        define("write_file", "Writes a text file in the workspace.", schema_of::<WriteFile>(Class::Read)),
        define(
            "share_file",
            "Gives a download link, valid for 24 hours, to a file of the workspace of 8 MiB at most. Put it in your answer unchanged.",
            schema_of::<ShareFile>(Class::Read),
        ),
    ]
}

pub fn instructions() -> String {
    format!(
        "You have a Linux workspace, {WORKSPACE}, of {WORKSPACE_SIZE} MiB, which ends with this request. It has no \
         network, so nothing can be installed. A command may use {MOST_MEMORY} MiB, and its processes end with it. \
         A skill's files are in {WORKSPACE}/skills/<name>/."
    )
}

/// It keeps nothing of the site but the address at which links begin.
pub struct Shell {
    files: SharedFiles,
    address: String,
    state: Mutex<State>,
}

struct State {
    workspace: Workspace,
    /// Until the first call, since most requests make none.
    to_copy: Vec<SkillFile>,
    shared: usize,
}

impl Shell {
    pub async fn open(context: &Context, socket: &Path) -> Option<Self> {
        let workspace = match Workspace::open(socket).await {
            Ok(workspace) => workspace,
            Err(NoSandbox::NotSetUp) => return None,
            Err(why) => {
                tracing::warn!("Public mode has no sandbox: {why}");
                return None;
            }
        };
        let to_copy = context.off_thread(skills::files).await.unwrap_or_default();
        let state = Mutex::new(State { workspace, to_copy, shared: 0 });
        Some(Self { files: SharedFiles::of(&context.folder), address: context.link(""), state })
    }

    pub async fn call(&self, name: &str, arguments: Object) -> Result<String, String> {
        let mut state = self.state.lock().await;
        let State { workspace, to_copy, shared } = &mut *state;
        while let Some(file) = to_copy.pop() {
            workspace.write(file.path, file.bytes, file.executable).await?;
        }
        let result = match name {
            "run_command" => {
                let RunCommand { command, timeout_seconds } = parse(arguments)?;
                let Ran { ending, output } =
                    workspace.run(command, timeout_seconds.unwrap_or(60).clamp(5, 240)).await?;
                json!({ "ended": ending, "output": output })
            }
            "read_file" => {
                let ReadFile { path, offset } = parse(arguments)?;
                let offset = offset.unwrap_or(0);
                let (bytes, size) = workspace.read(path, offset, READ_AT_ONCE).await?;
                let text =
                    whole_letters(&bytes).ok_or("It is not UTF-8 text. Use run_command or share_file.")?;
                let next = Some(offset.saturating_add(text.len() as u64)).filter(|next| *next < size);
                json!({ "content": text, "size": size, "next_offset": next })
            }
            "write_file" => {
                let WriteFile { path, content } = parse(arguments)?;
                let size = content.len();
                workspace.write(path, content.into_bytes(), false).await?;
                json!({ "size": size })
            }
            "share_file" if *shared >= MOST_SHARED => {
                return Err(format!("A request may share {MOST_SHARED} files."));
            }
            "share_file" => {
                let link = self.share(workspace, parse(arguments)?).await?;
                *shared += 1;
                json!({ "url": link })
            }
            _ => return Err(format!("There is no tool {name:?}.")),
        };
        Ok(result.to_string())
    }

    async fn share(
        &self,
        workspace: &mut Workspace,
        ShareFile { path }: ShareFile,
    ) -> Result<String, String> {
        let (bytes, size) = workspace.read(path.clone(), 0, LARGEST_FILE).await?;
        if size != bytes.len() as u64 {
            return Err(format!(
                "It has {size} bytes, and a shared file has {} MiB at most.",
                LARGEST_FILE >> 20
            ));
        }
        let files = self.files.clone();
        let link = tokio::task::spawn_blocking(move || files.share(&path, &bytes, Timestamp::now())).await;
        let link = link.unwrap_or_else(|error| Err(error.into()));
        Ok(format!("{}{}", self.address, link.map_err(|error| format!("It cannot be shared: {error}."))?))
    }
}

fn parse<T: DeserializeOwned>(arguments: Object) -> Result<T, String> {
    serde_json::from_value(arguments.into()).map_err(|error| format!("The arguments are wrong: {error}."))
}

/// A letter that the piece's end cuts is left for the next piece.
fn whole_letters(piece: &[u8]) -> Option<&str> {
    match str::from_utf8(piece) {
        Err(cut) if cut.error_len().is_none() && piece.len() == READ_AT_ONCE => {
            str::from_utf8(&piece[..cut.valid_up_to()]).ok()
        }
        text => text.ok(),
    }
}
