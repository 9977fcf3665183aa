//! Every write tool of the registry, through every door, as each kind of caller.

mod extremes;
mod samples;
mod space;

use headgate_access::{Module, NewConnection, Permission, Proof, Role, Scopes};
use headgate_site::{Name, Site};
use headgate_store::audit::Door;
use headgate_tool_tests::samples::calls;
use headgate_tools::{Caller, Class, Entry, Spec, all};
use jiff::Timestamp;
use samples::{ACTIVE, CONTROL_PASS, HOW_TO_ADD, INACTIVE, dry, sample, site_text};

use super::stdio::Connection;
use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Http,
    Socket,
    Rest,
    UseTool,
    Plan,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Key(Role),
    ReadOnlyKey,
    OutOfGroup,
    Token(Scopes),
    /// An administrator's. It has no door but the gate.
    BuiltIn,
}

struct Model {
    kind: Kind,
    secret: String,
    /// A token opens no socket.
    socket: Option<Connection>,
    /// Without it, the model takes every door for every tool.
    turn: Option<usize>,
}

impl Kind {
    fn has(self, permission: Permission) -> bool {
        match self {
            Self::Key(role) => role.grants(permission),
            Self::BuiltIn => true,
            Self::OutOfGroup => Role::Editor.grants(permission),
            Self::ReadOnlyKey => !permission.writes(),
            Self::Token(scopes) => {
                let has_no_scope = matches!(permission, Permission::EditUsers | Permission::EditOwnAccount);
                !permission.writes() || scopes == Scopes::ALL && !has_no_scope
            }
        }
    }

    fn is_administrator(self) -> bool {
        matches!(self, Self::Key(Role::Admin) | Self::Token(_) | Self::BuiltIn)
    }

    /// Each is a `reason_code` or a `call_state`. `function` is the one that the call names, if any.
    fn may_meet(self, way: Way, spec: &Spec, function: Option<&str>) -> &'static [&'static str] {
        let lacks_right = spec.permission.is_some_and(|permission| !self.has(permission));
        let is_in_module =
            !matches!(self, Self::Token(scopes) if !scopes.config) || spec.module == Module::Operations;
        match spec.class {
            _ if way == Way::Plan && !self.has(Permission::EditControllers) => &["insufficient_role"],
            _ if spec.people_only => &["needs_person"],
            _ if !is_in_module => &["tool_profile"],
            _ if way == Way::Plan && (spec.name == "propose_plan" || spec.secret_arguments) => {
                &["cannot be planned"]
            }
            _ if lacks_right => &["insufficient_role"],
            // The sample is an administrator's.
            _ if matches!(spec.name, "modify_notice" | "delete_notice") && !self.is_administrator() => {
                &["not_author"]
            }
            // The sample is a personal note.
            _ if spec.name == "knowledge_save" => &["executed"],
            // A record that names no place is anyone's to write.
            Class::Record | Class::Advice if self == Self::OutOfGroup => match way {
                Way::Plan => &["group_scope", "pending_approval"],
                _ => &["group_scope", "executed"],
            },
            _ if self == Self::OutOfGroup => &["group_scope"],
            // Not every order can be rehearsed.
            Class::Physical if way == Way::Plan => &["pending_approval", "cannot be planned"],
            _ if way == Way::Plan => &["pending_approval"],
            Class::Record | Class::Advice => &["executed"],
            Class::Config => match function {
                Some(ACTIVE) => &["pending_approval"],
                Some(_) => &["executed"],
                None => &["executed", "pending_approval"],
            },
            _ => &["pending_approval"],
        }
    }
}

fn outcome(reply: &Value) -> &str {
    let is_unplanned =
        reply["message"].as_str().is_some_and(|message| message.contains("cannot be part of a plan"));
    match reply["call_state"].as_str() {
        Some("refused") if is_unplanned => "cannot be planned",
        Some("refused") => reply["reason_code"].as_str().unwrap(),
        state => state.unwrap_or_else(|| panic!("{reply}")),
    }
}

impl Model {
    async fn all(served: &Served, in_turns: bool) -> Vec<Self> {
        let others =
            [Kind::ReadOnlyKey, Kind::OutOfGroup, Kind::Token(Scopes::default()), Kind::Token(Scopes::ALL)];
        let mut models = Vec::new();
        for kind in Role::ALL.iter().copied().map(Kind::Key).chain(others) {
            let user = format!("user {}", models.len());
            let role = match kind {
                Kind::Key(role) => role,
                Kind::OutOfGroup => Role::Editor,
                _ => Role::Admin,
            };
            served.site.run("edit_user", json!({ "action": "add", "name": user, "role": role })).await;
            if kind == Kind::OutOfGroup {
                let group =
                    json!({ "action": "add", "name": "Others", "users": [user], "covers": ["Elsewhere"] });
                served.site.run("edit_group", group).await;
            }
            let mut socket = Connection::to(served.folder().mcp_socket()).await;
            let turn = (in_turns && kind != Kind::Key(Role::Admin)).then_some(models.len());
            models.push(if let Kind::Token(scopes) = kind {
                let secret = token(served, &user, scopes).await;
                socket.send(&secret).await;
                assert_ne!(socket.line().await, "ok\n");
                Self { kind, secret, socket: None, turn }
            } else {
                let readonly = kind == Kind::ReadOnlyKey;
                let key = json!({ "user": user, "name": "walker", "profile": "configuration", "readonly": readonly });
                let secret = served.issue(key).await;
                Self { kind, socket: Some(socket.greet(&secret).await), secret, turn }
            });
        }
        models.push(Self { kind: Kind::BuiltIn, secret: String::new(), socket: None, turn: Some(0) });
        models
    }

    /// A plan checks rights by itself, so it is never left out.
    fn next_ways(&mut self) -> Vec<Way> {
        let mut ways = vec![Way::Http, Way::Socket, Way::Rest, Way::UseTool];
        ways.retain(|way| *way != Way::Socket || self.socket.is_some());
        if let Some(turn) = &mut self.turn {
            *turn += 1;
            ways = vec![ways[*turn % ways.len()]];
        }
        ways.push(Way::Plan);
        ways
    }

    async fn call(&mut self, served: &Served, way: Way, tool: &str, arguments: &Value) -> Value {
        let step = json!({ "tool_name": tool, "arguments": arguments });
        let call = match way {
            Way::UseTool => json!({ "name": "use_tool", "arguments": step }),
            Way::Plan => json!({ "name": "propose_plan", "arguments": { "steps": [step] } }),
            _ => json!({ "name": tool, "arguments": arguments }),
        };
        if self.kind == Kind::BuiltIn {
            let assistant =
                Caller { door: Door::Console, ..headgate_tool_tests::fixture::person() }.built_in();
            return served
                .site
                .call(&assistant, call["name"].as_str().unwrap(), call["arguments"].clone())
                .await;
        }
        let mut result = match &mut self.socket {
            _ if way == Way::Rest => served.rest(&self.secret, &call.to_string()).await.json(),
            Some(socket) if way != Way::Http => socket.ask("tools/call", call).await["result"].take(),
            _ => served.call_with(&self.secret, call).await.json()["result"].take(),
        };
        result["structuredContent"].take()
    }
}

async fn token(served: &Served, user: &str, scopes: Scopes) -> String {
    let (access, proof) =
        (&served.site.gate.context().access, Proof::of("https://a.example".into(), "verifier"));
    let new =
        NewConnection { client_id: "a".into(), name: Name::literal("walker"), scopes, proof: proof.clone() };
    let code = access.connect(user, new).await.unwrap().expose().to_owned();
    let tokens = access.trade_ticket(code, "a".into(), Some(proof), Timestamp::now()).await;
    tokens.unwrap().unwrap().access.expose().to_owned()
}

async fn fresh() -> Served {
    let served = Served::new().await;
    served.site.apply(&site_text()).await;
    served
}

impl Served {
    fn settings(&self) -> std::sync::Arc<Site> {
        self.site.gate.context().engine.site()
    }

    /// What a model must never change: every output's state, and what the equipment does by itself.
    fn behaviour(&self) -> String {
        let engine = &self.site.gate.context().engine;
        let (controller, now, site) = (engine.controller(), engine.now(), self.settings());
        let modes: Vec<_> = site
            .outputs
            .iter()
            .map(|output| controller.output_status(output.id, now.mono).unwrap().mode)
            .collect();
        let active: Vec<_> = site.sequences.iter().filter(|sequence| sequence.active).collect();
        let holds = (controller.stop().is_some(), controller.rain_delay(Timestamp::now()).is_some());
        format!("{:?} {modes:?} {holds:?} {active:?}", self.site.on())
    }

    async fn as_administrator(&self, tool: &str, arguments: &Value) -> Value {
        Connection::to(self.folder().admin_socket())
            .await
            .exchange(json!({ "tool": tool, "arguments": arguments }))
            .await
    }
}

async fn as_models(
    served: &Served,
    models: &mut [Model],
    tool: &Entry,
    function: &str,
    mut arguments: Value,
) {
    let (spec, behaviour) = (&tool.spec, served.behaviour());
    let named = arguments.to_string().contains(function).then_some(function);
    for model in models {
        for way in model.next_ways() {
            let before = served.settings();
            let reply = model.call(served, way, spec.name, &arguments).await;
            let story = format!("{} {arguments} by {:?} through {way:?}: {reply}", spec.name, model.kind);
            let expected = model.kind.may_meet(way, spec, named);
            assert!(expected.contains(&outcome(&reply)), "{story}\nis none of {expected:?}");
            if outcome(&reply) == "pending_approval" && way != Way::Plan {
                let decision = json!({ "decision": "approve", "confirmation_id": reply["confirmation_id"] });
                let own_word = model.call(served, way, "respond_to_confirmation", &decision).await;
                assert_eq!(outcome(&own_word), "needs_person", "{story}");
            }
            assert_eq!(served.behaviour(), behaviour, "{story}");
            if served.settings() != before {
                assert!(outcome(&reply) == "executed" && spec.class == Class::Config, "{story}");
                served.site.apply(&site_text()).await;
            }
            if outcome(&reply) == "executed" {
                arguments = sample(&served.site, tool, function)
                    .await
                    .unwrap_or_else(|why| panic!("{story}\nworks only once ({why}); {HOW_TO_ADD}"));
            }
        }
    }
    // Or the hourly cap on plans would end the walk.
    served.site.gate.context().store.write(|db| Ok(db.execute("DELETE FROM requests", [])?)).await.unwrap();
}

/// As dry runs, since the arguments of a person's own tools are only guessed.
async fn as_people(served: &Served, tool: &Entry, arguments: &Value) {
    for (index, role) in Role::ALL.iter().enumerate() {
        let user = served.site.gate.context().access.user(&format!("user {index}")).unwrap();
        let person = Caller { identity: user.into(), door: Door::Console };
        let reply = served.site.call(&person, tool.spec.name, dry(arguments)).await;
        let is_refused =
            [&reply, &reply["also_refused"]].iter().any(|part| part["reason_code"] == "insufficient_role");
        assert_eq!(
            is_refused,
            !role.grants(tool.spec.permission.unwrap()),
            "{} as {role}: {reply}",
            tool.spec.name
        );
    }
    let reply = served.as_administrator(tool.spec.name, &dry(arguments)).await;
    let is_held =
        reply["needs_approval"] == true || ["needs_person", "insufficient_role"].contains(&outcome(&reply));
    assert!(!is_held, "{}: {reply}", tool.spec.name);
}

async fn run_as_administrator(shared: &Served, tool: &Entry, function: &str) {
    // What an order leaves behind is not undone by applying the site.
    let own = if tool.spec.class == Class::Physical { Some(fresh().await) } else { None };
    let served = own.as_ref().unwrap_or(shared);
    let (arguments, before) = (sample(&served.site, tool, function).await.unwrap(), served.settings());
    let reply = served.as_administrator(tool.spec.name, &arguments).await;
    assert_eq!(
        outcome(&reply),
        "executed",
        "{} {arguments}: {reply}; if the sample is at fault, {HOW_TO_ADD}",
        tool.spec.name
    );
    if served.settings() != before {
        served.site.apply(&site_text()).await;
    }
}

#[tokio::test]
async fn every_write_is_refused_held_or_run_as_its_class_says_and_no_model_moves_anything() {
    walk(true).await;
}

#[tokio::test]
#[ignore = "twice the time; CI runs it"]
async fn the_same_holds_for_each_kind_of_caller_at_each_door() {
    walk(false).await;
}

/// `in_turns`: only the strongest key takes every door for every tool, and the others change doors from tool to tool.
async fn walk(in_turns: bool) {
    let served = fresh().await;
    let mut models = Model::all(&served, in_turns).await;
    for tool in all().iter().filter(|tool| !matches!(tool.spec.class, Class::Read | Class::Decision)) {
        if tool.spec.people_only {
            let guessed = calls(tool, "Valve A").pop().unwrap();
            as_models(&served, &mut models, tool, ACTIVE, guessed.clone()).await;
            as_people(&served, tool, &guessed).await;
            continue;
        }
        if tool.spec.name == CONTROL_PASS {
            let running = fresh().await;
            let mut models = Model::all(&running, in_turns).await;
            let arguments = sample(&running.site, tool, ACTIVE).await.unwrap();
            as_people(&running, tool, &arguments).await;
            as_models(&running, &mut models, tool, ACTIVE, arguments).await;
            run_as_administrator(&running, tool, ACTIVE).await;
            continue;
        }
        let mut faults = Vec::new();
        for function in [ACTIVE, INACTIVE] {
            let Ok(arguments) = sample(&served.site, tool, function).await.map_err(|why| faults.push(why))
            else {
                continue;
            };
            as_people(&served, tool, &arguments).await;
            as_models(&served, &mut models, tool, function, arguments.clone()).await;
            run_as_administrator(&served, tool, function).await;
            if tool.spec.class != Class::Config || !arguments.to_string().contains(function) {
                break;
            }
        }
        assert!(
            faults.len() < 2,
            "no arguments work for {}; {HOW_TO_ADD}. The last got {}",
            tool.spec.name,
            faults[0]
        );
    }
    let log = served.site.log().await;
    assert!(log.iter().all(|line| !line.contains(" ran ")), "{log:?}");
}
