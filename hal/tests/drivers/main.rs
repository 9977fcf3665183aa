//! The `Hal` against software devices.
#![cfg(test)]

mod broker;
mod modbus;
mod modbus_device;
mod mqtt;
mod publisher;
mod rig;
mod simulator;
