//! Every tool, in the order in which it is listed.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::Value;

use super::arguments::parse;
use super::change::{Answer, AnyChange};
use super::failure::to_object;
use super::{
    Caller, Context, Failure, Object, ReadTool, Spec, Tool, WriteTool, device, function, measurement, people,
    schedule, schema, space, system,
};
use super::{assistant, dashboard, notebook};
use super::{commissioning, definition, diagnosis};

static TOOLS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    vec![
        Entry::write::<device::OperateDevice>(),
        Entry::write::<device::SetOutputState>(),
        Entry::write::<device::SetOutputMode>(),
        Entry::write::<device::SetRainDelay>(),
        Entry::read::<device::GetOutputState>(),
        Entry::read::<device::ExplainOutput>(),
        Entry::read::<device::SearchDevices>(),
        Entry::read::<device::GetDeviceList>(),
        Entry::read::<device::ListAvailableDevices>(),
        Entry::read::<device::GetDeviceMeasurements>(),
        Entry::read::<device::GetDeviceDetail>(),
        Entry::read::<measurement::GetSensorReading>(),
        Entry::read::<measurement::GetSensorDetail>(),
        Entry::read::<measurement::GetZoneSensorSummary>(),
        Entry::read::<measurement::GetAnomalies>(),
        Entry::read::<measurement::GetCumulativeStatus>(),
        Entry::read::<measurement::GetEnergyReport>(),
        Entry::read::<measurement::GetZoneUsage>(),
        Entry::read::<measurement::GetChart>(),
        Entry::read::<measurement::GetWeather>(),
        Entry::read::<measurement::GetWeatherForecast>(),
        Entry::read::<space::GetSpatialTree>(),
        Entry::read::<space::GetPlaceOverview>(),
        Entry::read::<space::ListGeoMaps>(),
        Entry::read::<space::GetDeviceLocation>(),
        Entry::read::<space::GetMapEquipment>(),
        Entry::read::<space::GetMapEquipmentDetail>(),
        Entry::read::<space::GetFacilityCapacity>(),
        Entry::read::<space::GetAddress>(),
        Entry::read::<space::DistanceBetween>(),
        Entry::read::<space::Nearest>(),
        Entry::write::<space::SetDeviceLocation>(),
        Entry::write::<space::DeleteGeoShape>(),
        Entry::read::<space::ListUnboundSlots>(),
        Entry::read::<space::ListGisInputs>(),
        Entry::write::<space::CreateGisInput>(),
        Entry::write::<space::ModifyGisInput>(),
        Entry::write::<space::ActivateGisInput>(),
        Entry::write::<space::DeleteGisInput>(),
        Entry::write::<space::ImportMap>(),
        Entry::read::<space::ExportMap>(),
        Entry::read::<space::GetMapView>(),
        Entry::read::<space::ListPlots>(),
        Entry::read::<space::GetPlot>(),
        Entry::read::<space::GetCropStatus>(),
        Entry::read::<space::GetPlotHistory>(),
        Entry::read::<space::ListPlotJournals>(),
        Entry::read::<space::GetPlotJournal>(),
        Entry::write::<space::CreatePlotJournal>(),
        Entry::write::<space::EndPlot>(),
        Entry::write::<space::ConfirmPlotStage>(),
        Entry::write::<space::ReschedulePlotStage>(),
        Entry::write::<space::UndoPlotStage>(),
        Entry::write::<space::ApplyPlotResources>(),
        Entry::write::<space::CreatePlot>(),
        Entry::write::<space::ModifyPlot>(),
        Entry::write::<space::DeletePlot>(),
        Entry::write::<space::CopyPlot>(),
        Entry::read::<space::ProposePlotSplit>(),
        Entry::write::<space::ApplyPlotSplit>(),
        Entry::write::<space::SetPlotStageGuidance>(),
        Entry::write::<space::AddPlotStage>(),
        Entry::write::<space::RemovePlotStage>(),
        Entry::write::<space::SavePlotScheduleAsProgram>(),
        Entry::read::<space::ListPrograms>(),
        Entry::read::<space::GetProgram>(),
        Entry::write::<space::CreateProgram>(),
        Entry::write::<space::ModifyProgram>(),
        Entry::write::<space::DeleteProgram>(),
        Entry::write::<space::ReviewProgram>(),
        Entry::read::<system::GetSystemBrief>(),
        Entry::read::<system::ResolveTarget>(),
        Entry::read::<system::GetLocalTime>(),
        Entry::read::<function::GetControlState>(),
        Entry::read::<function::GetFunctionList>(),
        Entry::read::<function::GetActiveFunctionsSummary>(),
        Entry::read::<function::GetFunctionDetail>(),
        Entry::read::<function::GetWeekPlan>(),
        Entry::read::<function::GetSequenceDraft>(),
        Entry::write::<function::SaveSequence>(),
        Entry::write::<function::RunSequence>(),
        Entry::write::<function::ControlPass>(),
        Entry::write::<function::ActivateFunction>(),
        Entry::write::<function::DeactivateFunction>(),
        Entry::write::<function::ModifyFunctionOptions>(),
        Entry::write::<function::ModifySequenceSchedule>(),
        Entry::write::<function::ModifySequenceStep>(),
        Entry::write::<function::EditSequenceSteps>(),
        Entry::write::<function::ConfigureSequenceDay>(),
        Entry::write::<function::CreateSequenceFunction>(),
        Entry::write::<function::CreateFunction>(),
        Entry::write::<function::DeleteFunction>(),
        Entry::read::<definition::ListDeviceTypes>(),
        Entry::read::<definition::GetDeviceTypeOptions>(),
        Entry::read::<definition::GetDeviceSettings>(),
        Entry::write::<definition::CreateInput>(),
        Entry::write::<definition::ModifyInput>(),
        Entry::write::<definition::DeleteInput>(),
        Entry::write::<definition::CreateOutput>(),
        Entry::write::<definition::ModifyOutput>(),
        Entry::write::<definition::DeleteOutput>(),
        Entry::write::<definition::RebindDevice>(),
        Entry::read::<notebook::SearchNotes>(),
        Entry::write::<notebook::CreateNote>(),
        Entry::write::<notebook::ModifyNote>(),
        Entry::write::<notebook::DeleteNote>(),
        Entry::write::<notebook::AttachPhoto>(),
        Entry::read::<notebook::GetNoteAttachment>(),
        Entry::write::<notebook::SubmitAdvice>(),
        Entry::read::<notebook::ListAdvice>(),
        Entry::write::<notebook::ReviewAdvice>(),
        Entry::read::<notebook::ListNotices>(),
        Entry::write::<notebook::CreateNotice>(),
        Entry::write::<notebook::ModifyNotice>(),
        Entry::write::<notebook::DeleteNotice>(),
        Entry::read::<notebook::SearchArchives>(),
        Entry::read::<notebook::GetArchivedDocument>(),
        Entry::write::<notebook::ArchiveNote>(),
        Entry::write::<notebook::RestoreNoteFromArchive>(),
        Entry::write::<notebook::SetDocumentTier>(),
        Entry::write::<notebook::DeleteArchive>(),
        Entry::read::<notebook::GetStorageTierStatus>(),
        Entry::read::<system::GetSystemUpdateStatus>(),
        Entry::read::<assistant::ListAiAgents>(),
        Entry::read::<assistant::ListAiEntries>(),
        Entry::write::<assistant::CreateAiAgent>(),
        Entry::write::<assistant::ModifyAiAgent>(),
        Entry::write::<assistant::DeleteAiAgent>(),
        Entry::write::<assistant::ActivateAiAgent>(),
        Entry::write::<assistant::SaveAiEntry>(),
        Entry::write::<assistant::DeleteAiEntry>(),
        Entry::read::<assistant::TestAiEntry>(),
        Entry::read::<assistant::GetAssistantSettings>(),
        Entry::write::<assistant::SetAssistant>(),
        Entry::read::<assistant::ListSkills>(),
        Entry::read::<assistant::GetSkill>(),
        Entry::write::<assistant::SaveSkill>(),
        Entry::write::<assistant::DeleteSkill>(),
        Entry::read::<assistant::ListConversations>(),
        Entry::read::<assistant::GetConversation>(),
        Entry::write::<assistant::DeleteConversation>(),
        Entry::read::<assistant::ListAiUsage>(),
        Entry::read::<dashboard::ListDashboards>(),
        Entry::read::<dashboard::ListWidgetTypes>(),
        Entry::read::<dashboard::GetWidget>(),
        Entry::write::<dashboard::CreateWidget>(),
        Entry::write::<dashboard::ModifyWidget>(),
        Entry::write::<dashboard::DeleteWidget>(),
        Entry::read::<dashboard::ListTabs>(),
        Entry::write::<dashboard::CreateTab>(),
        Entry::write::<dashboard::ModifyTab>(),
        Entry::write::<dashboard::DeleteTab>(),
        Entry::read::<people::ExportHistory>(),
        Entry::read::<people::ExportRuns>(),
        Entry::read::<diagnosis::GetDeviceFreshness>(),
        Entry::read::<diagnosis::AnalyzeSystemFailure>(),
        Entry::read::<diagnosis::CheckSite>(),
        Entry::read::<diagnosis::GetBusHealth>(),
        Entry::read::<commissioning::ScanUnit>(),
        Entry::write::<commissioning::SetUnitAddress>(),
        Entry::write::<commissioning::MeasureTimer>(),
        Entry::read::<schedule::SearchSchedule>(),
        Entry::write::<schedule::AddSchedule>(),
        Entry::write::<schedule::AddScheduleBatch>(),
        Entry::write::<schedule::ScheduleDeviceControl>(),
        Entry::write::<schedule::EditSchedule>(),
        Entry::write::<schedule::DeleteSchedule>(),
        Entry::read::<super::knowledge::KnowledgeSearch>(),
        Entry::write::<super::knowledge::KnowledgeShelve>(),
        Entry::read::<super::knowledge::KnowledgeGet>(),
        Entry::write::<super::knowledge::KnowledgeSave>(),
        Entry::write::<super::knowledge::AddKnowledge>(),
        Entry::read::<super::knowledge::ListKnowledge>(),
        Entry::write::<super::knowledge::ReviewKnowledge>(),
        Entry::read::<super::connections::ListConnections>(),
        Entry::write::<super::connections::AddConnection>(),
        Entry::write::<super::connections::TestConnection>(),
        Entry::write::<super::connections::AllowConnection>(),
        Entry::write::<super::connections::RemoveConnection>(),
        Entry::write::<super::connections::SetKnowledgeServer>(),
        Entry::write::<super::connections::UnlinkKnowledge>(),
        Entry::read::<super::sources::ListLookupSources>(),
        Entry::read::<super::sources::QueryDataSource>(),
        Entry::read::<super::sources::QueryReferenceTable>(),
        Entry::read::<super::sources::ListLibrarySourceTypes>(),
        Entry::read::<super::sources::SmartFarmLookup>(),
        Entry::write::<super::sources::ConfigureLibrarySource>(),
        Entry::write::<super::sources::AddSource>(),
        Entry::read::<super::sources::ListSources>(),
        Entry::write::<super::sources::SyncSource>(),
        Entry::write::<super::sources::RemoveSource>(),
        Entry::read::<system::ListPendingConfirmations>(),
        Entry::new::<system::RespondToConfirmation>(Handler::Decide),
        Entry::new::<system::WaitForConfirmation>(Handler::Wait),
        Entry::write::<system::ProposePlan>(),
        Entry::read::<system::OpenDrawer>(),
        Entry::read::<system::GetToolDetail>(),
        Entry::new::<system::UseTool>(Handler::Forward),
        Entry::read::<people::GetStatus>(),
        Entry::read::<people::GetLiveState>(),
        Entry::read::<people::GetRunLog>(),
        Entry::write::<people::Stop>(),
        Entry::write::<people::Resume>(),
        Entry::write::<people::JogPump>(),
        Entry::write::<people::AcknowledgeAlarms>(),
        Entry::read::<people::ListNotifyTargets>(),
        Entry::read::<people::TestNotify>(),
        Entry::read::<people::GetTeamsStatus>(),
        Entry::write::<people::SetTeams>(),
        Entry::write::<people::RemoveTeams>(),
        Entry::write::<people::InviteTeamsUser>(),
        Entry::write::<people::ConnectOwnTeams>(),
        Entry::write::<people::UnlinkTeamsUser>(),
        Entry::write::<people::TrustClock>(),
        Entry::write::<people::ApplySite>(),
        Entry::write::<people::SetWaterOptions>(),
        Entry::read::<people::ExportSite>(),
        Entry::read::<people::GetSiteOptions>(),
        Entry::write::<people::SetSiteOptions>(),
        Entry::write::<people::AddBus>(),
        Entry::read::<people::CheckIssuer>(),
        Entry::read::<people::CheckRelay>(),
        Entry::write::<people::PrepareBackup>(),
        Entry::read::<people::SearchAudit>(),
        Entry::write::<people::CreateKey>(),
        Entry::write::<people::RevokeKey>(),
        Entry::read::<people::ListKeys>(),
        Entry::write::<people::EditUser>(),
        Entry::read::<people::ListUsers>(),
        Entry::write::<people::SetKeyProfile>(),
        Entry::write::<people::SetKeyApproval>(),
        Entry::read::<people::GetAddress>(),
        Entry::write::<people::EditGroup>(),
        Entry::read::<people::ListGroups>(),
        Entry::write::<people::SetAiSwitch>(),
        Entry::write::<people::SetDeviceAi>(),
        Entry::read::<people::GetAiSettings>(),
        Entry::write::<people::SetPassword>(),
        Entry::write::<people::CreatePasswordLink>(),
        Entry::write::<people::LinkAccount>(),
        Entry::write::<people::UnlinkAccount>(),
        Entry::read::<people::ListLinkedAccounts>(),
        Entry::write::<people::SetOwnPassword>(),
        Entry::write::<people::CreateOwnKey>(),
        Entry::write::<people::RevokeOwnKey>(),
        Entry::read::<people::ListOwnKeys>(),
        Entry::write::<people::ConnectClient>(),
        Entry::read::<people::ListAudit>(),
    ]
});

pub fn all() -> &'static [Entry] {
    &TOOLS
}

pub fn find(name: &str) -> Option<&'static Entry> {
    static BY_NAME: LazyLock<HashMap<&str, &Entry>> =
        LazyLock::new(|| all().iter().map(|tool| (tool.spec.name, tool)).collect());
    BY_NAME.get(name).copied()
}

pub struct Entry {
    pub spec: Spec,
    /// Made when first needed, since most tools are never called.
    pub schema: LazyLock<Arc<Object>>,
    pub(super) handler: Handler,
    /// Whether the arguments have the right types.
    pub(super) check: fn(&Object) -> Result<(), Failure>,
}

type Changed = Result<Box<dyn AnyChange>, Failure>;

#[derive(Clone, Copy)]
pub(super) enum Handler {
    Read(for<'a> fn(&'a Object, &'a Context, &'a Caller) -> Answer<'a>),
    Write(Writer),
    /// Carried out by the gate itself.
    Decide,
    /// The same.
    Wait,
    /// Stands for another tool, and is reached only when it names none.
    Forward,
}

#[derive(Clone, Copy)]
pub(super) struct Writer {
    pub propose: fn(&Object, &Context) -> Changed,
    pub revive: fn(&Value) -> Changed,
}

impl Entry {
    fn new<T: Tool>(handler: Handler) -> Self {
        let check = |values: &Object| parse::<T>(values).map(drop);
        let schema: LazyLock<_> = LazyLock::new(|| Arc::new(schema::of::<T>(T::SPEC.class)));
        Self { spec: T::SPEC, schema, handler, check }
    }

    fn read<T: ReadTool>() -> Self {
        const { assert!(matches!(T::SPEC.class, super::Class::Read)) };
        Self::new::<T>(Handler::Read(|values, context, caller| {
            Box::pin(async move { to_object(parse::<T>(values)?.read(context, caller).await?) })
        }))
    }

    fn write<T: WriteTool>() -> Self {
        const { assert!(T::SPEC.permission.is_some() && !matches!(T::SPEC.class, super::Class::Read)) };
        Self::new::<T>(Handler::Write(Writer {
            propose: |values, context| Ok(Box::new(parse::<T>(values)?.propose(context)?)),
            revive: |stored| Ok(Box::new(T::Change::deserialize(stored)?)),
        }))
    }

    pub fn published_arguments(&self) -> impl Iterator<Item = &str> {
        self.schema["properties"].as_object().into_iter().flat_map(Object::keys).map(String::as_str)
    }

    pub fn argument_names(&self) -> impl Iterator<Item = &str> {
        self.published_arguments().chain(self.spec.hidden_arguments.iter().copied())
    }

    pub(super) fn argument_type(&self, name: &str) -> Option<&str> {
        self.schema["properties"].get(name)?.get("type")?.as_str()
    }
}
