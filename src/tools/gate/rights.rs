//! Who may do what. Each check is made when a call comes, and again when its request is approved.

use headgate_access::{Covered, Identity, Scope, Switch, ToolProfile};
use headgate_site::Site;
use headgate_store::audit::Door;

use crate::change::AnyChange;
use crate::resolve::Named;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Failure, ReasonCode, SWITCHED_OFF, Spec, Target, hidden};

/// A revoked key or a lost right counts from the next call, on connections that are open too.
pub(super) fn refresh(context: &Context, caller: &mut Caller) -> Result<(), Failure> {
    let gone = |message| Failure::refused(ReasonCode::Unauthorized, message);
    if let Some(key) = &caller.identity.key {
        caller.identity = context.access.key(key.id).ok_or_else(|| gone("This key is revoked."))?;
    } else if caller.door != Door::Cli {
        let user = context.access.user(caller.identity.user.as_str());
        caller.identity = user.ok_or_else(|| gone("This user has been removed."))?.into();
    }
    Ok(())
}

pub(super) fn check_door(context: &Context, caller: &Caller) -> Result<(), Failure> {
    let is_external = matches!(caller.door, Door::McpHttp | Door::McpStdio | Door::Rest | Door::Prompt);
    if is_external && !caller.is_person() && !context.is_on(Switch::ExternalMcp) {
        return Err(Failure::refused(ReasonCode::McpDisabled, SWITCHED_OFF));
    }
    Ok(())
}

pub(crate) fn check_offer(identity: &Identity, spec: &Spec) -> Result<(), Failure> {
    if spec.people_only && identity.key.is_some() {
        let message = format!("Only a person can use {}, from the command line.", spec.name);
        return Err(Failure::refused(ReasonCode::NeedsPerson, message));
    }
    let (profile, module) = (identity.profile(), spec.module);
    if spec.is_in(profile) {
        return Ok(());
    }
    let lack = if profile == ToolProfile::LITE { "has only the lite tools, and lacks" } else { "lacks" };
    // Another module would not help a key that lacks the right.
    let remedy = match check_permission(identity, spec) {
        Ok(()) => format!("An administrator can add it with `headgate key set KEY --add {module}`."),
        Err(refusal) => refusal.message,
    };
    Err(Failure::refused(
        ReasonCode::ToolProfile,
        format!("This key {lack} the module \"{module}\". {remedy}"),
    )
    .with("tool_profile", profile)
    .with("tool_module", module))
}

pub(crate) fn check_permission(identity: &Identity, spec: &Spec) -> Result<(), Failure> {
    let Some(lacking) = spec.permission.filter(|permission| !identity.can(*permission)) else {
        return Ok(());
    };
    let message = match identity.key.as_ref().and_then(|key| key.scopes) {
        _ if !identity.role.grants(lacking) => {
            format!("{} needs the permission {lacking}, which the role {} lacks.", spec.name, identity.role)
        }
        Some(scopes) => {
            format!(
                "This connection has only {scopes}. For {}, the user must connect anew and allow more.",
                spec.name
            )
        }
        None => format!("This key is read-only, so it cannot use {}.", spec.name),
    };
    Err(Failure::refused(ReasonCode::InsufficientRole, message).with("tool_name", spec.name))
}

/// The role, and then advice-only mode.
pub(crate) fn check_allowed(context: &Context, identity: &Identity, spec: &Spec) -> Result<(), Failure> {
    check_permission(identity, spec)?;
    if spec.class.writes() && identity.key.is_some() && context.is_on(Switch::AdviceOnly) {
        let message =
            "This site takes only advice from assistants. Tell the user what you would do, and why.";
        return Err(Failure::refused(ReasonCode::WriteDisabled, message).with("tool_name", spec.name));
    }
    Ok(())
}

/// What a change does: its own work, or that of its steps.
fn work(spec: &Spec, change: &dyn AnyChange) -> Vec<(Spec, Vec<Target>)> {
    Some(change.steps()).filter(|steps| !steps.is_empty()).unwrap_or_else(|| vec![(*spec, change.targets())])
}

/// Records alone say nothing of where on the site a change reaches.
fn names_nothing(targets: &[Target]) -> bool {
    targets.iter().all(|target| matches!(target, Target::Rows { .. }))
}

/// All that `identity` needs to ask for this change.
pub(crate) fn check_change(
    context: &Context,
    identity: &Identity,
    spec: &Spec,
    change: &dyn AnyChange,
) -> Result<(), Failure> {
    check_offer(identity, spec)?;
    let site = context.engine.whole().site();
    for (spec, targets) in work(spec, change) {
        check_offer(identity, &spec)?;
        check_allowed(context, identity, &spec)?;
        let moved = if names_nothing(&targets) && spec.class == Class::Physical {
            &[Target::Site]
        } else {
            &targets[..]
        };
        if identity.key.is_some()
            && moved.iter().any(|target| target.reach(&site).iter().any(hidden::is_hidden))
        {
            return Err(hidden::excluded());
        }
    }
    check_may_do(context, identity, spec, change)
}

/// The role and the groups, which an approver needs too.
pub(super) fn check_may_do(
    context: &Context,
    identity: &Identity,
    spec: &Spec,
    change: &dyn AnyChange,
) -> Result<(), Failure> {
    check_permission(identity, spec)?;
    work(spec, change).iter().try_for_each(|(spec, targets)| {
        check_permission(identity, spec)?;
        if change.ignores_groups() { Ok(()) } else { check_groups(context, identity, spec, targets) }
    })
}

fn check_groups(
    context: &Context,
    identity: &Identity,
    spec: &Spec,
    targets: &[Target],
) -> Result<(), Failure> {
    let is_bound = spec.class.writes() && spec.permission.is_some_and(|needed| needed.writes());
    let Some(scope) = context.access.scope(&identity.user).filter(|_| is_bound) else { return Ok(()) };
    let site = context.engine.whole().site();
    let outside = if targets.contains(&Target::Site) || names_nothing(targets) && !spec.class.only_records() {
        Some("the site as a whole".to_owned())
    } else {
        let mut reach = targets.iter().flat_map(|target| target.reach(&site));
        reach.find(|thing| !covers(&scope, &site, *thing)).map(|thing| thing.name().to_string())
    };
    outside.map_or(Ok(()), |target| {
        let message =
            format!("This would change {target}, which is outside the groups of {}.", identity.user);
        Err(Failure::refused(ReasonCode::GroupScope, message).with("target", target))
    })
}

fn covers(scope: &Scope, site: &Site, thing: Thing) -> bool {
    let around = site.ancestry(thing.place()).map(|place| Covered::Place(place.id));
    thing.covered().into_iter().chain(around).any(|covered| scope.contains(&covered))
}
