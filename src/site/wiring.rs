//! The site as the hardware layer sees it.

use headgate_hal::{Address, House, Outlet, PointId, Relay, Sensor, Transport, Vent, Wiring};
use jiff::Timestamp;
use uuid::Uuid;

use super::{Board, Input, InputId, Output, OutputId, OutputKind, Place, PlaceKind, Site};

macro_rules! point_id {
    ($($id:ident),+) => {$(
        impl From<$id> for PointId {
            fn from(id: $id) -> Self {
                Self(id.0.as_u128())
            }
        }

        impl From<PointId> for $id {
            fn from(point: PointId) -> Self {
                Self(Uuid::from_u128(point.0))
            }
        }
    )+};
}
point_id!(OutputId, InputId);

impl Site {
    pub fn wiring(&self, now: Timestamp) -> Wiring {
        let valves = self.outputs.iter().filter(|output| output.kind == OutputKind::Valve);
        let button = self.stop_button.as_ref().and_then(|button| button.sensor());
        // Only the simulator needs to know which sensor notices what.
        let is_simulated = |input: &&Input| {
            self.profile(&input.board).is_some_and(|own| own.transport == Transport::Simulated)
        };
        let simulated: Vec<_> = self.inputs.iter().filter(is_simulated).collect();
        Wiring {
            relays: self.outputs.iter().flat_map(|output| self.relays(output)).collect(),
            sensors: self.inputs.iter().filter_map(|input| self.sensor(input)).chain(button).collect(),
            outlets: valves.map(|valve| self.outlet(valve, &simulated)).collect(),
            houses: self.places.iter().filter_map(|place| self.house(place, &simulated)).collect(),
            utc_offset_seconds: self.timezone.to_offset(now).seconds(),
        }
    }

    /// Its relay and, for a motor, the one that closes it.
    pub fn relays(&self, output: &Output) -> impl Iterator<Item = Relay> {
        let closing = output.motor.and_then(|motor| {
            Some(Relay { id: output.id.twin().into(), channel: motor.close_channel, ..self.relay(output)? })
        });
        self.relay(output).into_iter().chain(closing)
    }

    pub fn relay(&self, output: &Output) -> Option<Relay> {
        let board = self.board(&output.board)?;
        Some(Relay {
            id: output.id.into(),
            profile: self.profile_named(&board.profile)?.clone(),
            address: self.address(board)?,
            channel: output.channel,
            polarity: output.polarity,
        })
    }

    pub fn address(&self, board: &Board) -> Option<Address> {
        let link = || Some(self.bus(board.bus.as_ref()?)?.link.clone());
        Some(match self.profile_named(&board.profile)?.transport {
            Transport::Modbus => Address::Modbus { link: link()?, unit: board.unit? },
            Transport::Mqtt => Address::Mqtt { link: link()?, topic: board.topic.clone()? },
            Transport::Gpio => Address::Gpio { chip: board.chip.clone() },
            Transport::Pi => Address::Pi(board.pi.clone()?),
            Transport::Simulated => Address::Simulated { board: board.name.key().as_str().to_owned() },
        })
    }

    /// The outputs that must be off before `next` can take this site's place: those that it removes,
    /// rewires or plumbs differently, and the valves of such a pump.
    pub fn disturbed_by(&self, next: &Site) -> Vec<OutputId> {
        let changed = |old: &Output| {
            next.output(old.id).is_none_or(|new| {
                (old.kind, old.supply, old.motor) != (new.kind, new.supply, new.motor)
                    || self.relay(old) != next.relay(new)
                    || (old.pump.is_some() && self.follows_valves(old.id) != next.follows_valves(old.id))
            })
        };
        let direct: Vec<_> = self.outputs.iter().filter(|old| changed(old)).map(|old| old.id).collect();
        self.outputs
            .iter()
            .filter(|old| direct.contains(&old.id) || old.supply.is_some_and(|pump| direct.contains(&pump)))
            .map(|old| old.id)
            .collect()
    }

    pub fn sensor(&self, input: &Input) -> Option<Sensor> {
        let board = self.board(&input.board)?;
        let address = self.address(board)?;
        Some(Sensor {
            id: input.id.into(),
            profile: self.profile_named(&board.profile)?.clone(),
            address,
            every: input.every,
        })
    }

    /// A facility with a heater has air of its own.
    fn house(&self, place: &Place, among: &[&Input]) -> Option<House> {
        let inside = |kind| {
            self.outputs
                .iter()
                .filter(move |output| output.kind == kind && self.is_within(output.place, place.id))
        };
        let relays = |kind| inside(kind).map(|output| output.id.into()).collect();
        let vent = |vent: &Output| {
            Some(Vent { opens: vent.id.into(), closes: vent.id.twin().into(), travel: vent.motor?.travel })
        };
        let sensors = among.iter().filter(|input| self.is_within(input.place, place.id));
        (place.kind == PlaceKind::Facility && inside(OutputKind::Heater).next().is_some()).then(|| House {
            sensors: sensors.map(|input| input.id.into()).collect(),
            heaters: relays(OutputKind::Heater),
            fans: relays(OutputKind::Fan),
            vents: inside(OutputKind::Vent).filter_map(vent).collect(),
        })
    }

    /// A sensor notices a valve when one's place holds the other, or when the sensor has no place.
    fn outlet(&self, valve: &Output, among: &[&Input]) -> Outlet {
        let notices = |input: &&Input| {
            input.place.is_none_or(|place| self.is_within(valve.place, place))
                || valve.place.is_some_and(|place| self.is_within(input.place, place))
        };
        Outlet {
            valve: valve.id.into(),
            pump: valve.supply.map(Into::into),
            sensors: among.iter().copied().filter(notices).map(|input| input.id.into()).collect(),
        }
    }
}
