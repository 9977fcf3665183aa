//! Any tool, by name.

use anyhow::Result;
use headgate_store::Folder;
use headgate_tools as tools;

use super::session::{Session, succeeded};
use super::{Exit, print};

pub fn call(folder: &Folder, tool: &str, arguments: Option<&str>) -> Result<()> {
    let arguments = serde_json::from_str(arguments.unwrap_or("{}")).map_err(|error| {
        Exit::Usage(format!("the arguments must be a JSON object, in single quotes: {error}"))
    })?;
    let reply = Session::open(folder)?.call_raw(tool, arguments)?;
    let printed = print::json(&reply);
    succeeded(&reply).and(printed)
}

pub fn list_tools() -> Result<()> {
    let rows = tools::all().iter().map(|tool| {
        let own = tool.published_arguments().filter(|name| !name.starts_with('_') && *name != "dry_run");
        [tool.spec.name.to_owned(), tool.spec.title.to_owned(), own.collect::<Vec<_>>().join(", ")]
    });
    print::table(["tool", "does", "arguments"], rows)
}
