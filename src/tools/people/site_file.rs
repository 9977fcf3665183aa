//! The site file, in and out.

use headgate_access::Permission;
use headgate_site::file::{self, Mistake};
use headgate_site::{Difference, Name, Site, diff};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Target, Tool, WriteTool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ApplySite {
    /// The text of a site file.
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct ReplaceSite {
    site: Site,
    warnings: Vec<Mistake>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SiteApplied {
    pub differences: Vec<Difference>,
    pub warnings: Vec<String>,
}

impl Tool for ApplySite {
    const SPEC: Spec =
        spec("apply_site", "Apply a site file", Class::Approval, "Replaces the site, all or nothing.")
            .needing(Permission::EditSettings)
            .working_offline()
            .with_secret_arguments();
    type Output = SiteApplied;
}

impl WriteTool for ApplySite {
    type Change = ReplaceSite;

    fn propose(self, context: &Context) -> Result<ReplaceSite, Failure> {
        let imported = file::import(&self.text, &context.engine.site()).map_err(Failure::invalid)?;
        Ok(ReplaceSite { site: imported.site, warnings: imported.warnings })
    }
}

impl Change for ReplaceSite {
    type Output = SiteApplied;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let old = controller.site();
        let effects: Vec<_> = diff(old, &self.site).iter().map(Difference::to_string).collect();
        let is_on =
            |id: &_| controller.output_status(*id, now.mono).is_some_and(|status| status.on_for.is_some());
        let closing = old.disturbed_by(&self.site).into_iter().filter(is_on);
        let mut conflicts: Vec<_> =
            closing.map(|id| format!("{} is on, and is closed first.", old.output_name(id))).collect();
        conflicts.extend(self.warnings.iter().map(Mistake::to_string));
        let summary = if effects.is_empty() { "Nothing changes." } else { "Replace the site's settings." };
        Ok(Preview { effects, conflicts, ..Preview::of(summary) })
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<SiteApplied, Failure> {
        let old = context.engine.site();
        let differences = diff(&old, &self.site);
        let mut warnings: Vec<_> = self.warnings.iter().map(Mistake::to_string).collect();
        if *old != self.site {
            warnings.extend(context.replace_site(self.site).await?);
        }
        Ok(SiteApplied { differences, warnings })
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::Site]
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExportSite {}

#[derive(Debug, Serialize, Deserialize)]
pub struct SiteFile {
    pub text: String,
}

impl Tool for ExportSite {
    const SPEC: Spec =
        spec("export_site", "Export the site file", Class::Read, "The site as a file, passwords included.")
            .needing(Permission::EditSettings)
            .working_offline();
    type Output = SiteFile;
}

impl ReadTool for ExportSite {
    async fn read(self, context: &Context, _: &Caller) -> Result<SiteFile, Failure> {
        Ok(SiteFile { text: file::export(&context.engine.site()) })
    }
}
