//! The `Hal` against software devices.
#![cfg(test)]

mod broker;
mod inspector;
mod manual;
mod modbus;
mod modbus_device;
mod modbus_profiles;
mod mqtt;
mod mqtt_profiles;
mod publisher;
mod rig;
mod simulator;
