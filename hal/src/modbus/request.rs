//! Requests, and the checks that tie a reply to one.

use std::io::ErrorKind;
use std::time::Duration;

use tokio::time::timeout;
use tokio_modbus::client::{Client, Context};
use tokio_modbus::prelude::SlaveContext;
use tokio_modbus::{Error, ExceptionCode, ProtocolError, Request, Response, Slave};

use super::shared::Shared;
use crate::{Fault, RegisterTable};

const WRITE_COIL: u8 = 5;

pub(crate) enum Reply {
    /// The registers that were read, or one 0 or 1 for each bit. Empty for a write.
    Answer(Vec<u16>),
    Exception(ExceptionCode),
    /// Something came that may be the late answer to an earlier request. Ask again.
    Doubtful,
    None(Fault),
}

pub(crate) fn read(table: RegisterTable, first: u16, count: u16) -> Request<'static> {
    match table {
        RegisterTable::Coil => Request::ReadCoils(first, count),
        RegisterTable::Discrete => Request::ReadDiscreteInputs(first, count),
        RegisterTable::Input => Request::ReadInputRegisters(first, count),
        RegisterTable::Holding => Request::ReadHoldingRegisters(first, count),
    }
}

/// A coil write with a value that Modbus does not allow.
pub(super) fn timed_on(coil: u16, steps: u16) -> Request<'static> {
    Request::Custom(WRITE_COIL, [coil.to_be_bytes(), steps.to_be_bytes()].concat().into())
}

/// How many bytes of data the reply has, if it is a read.
pub(super) fn bytes_read(request: &Request) -> Option<u32> {
    match *request {
        Request::ReadCoils(_, count) | Request::ReadDiscreteInputs(_, count) => {
            Some(u32::from(count).div_ceil(8))
        }
        Request::ReadInputRegisters(_, count) | Request::ReadHoldingRegisters(_, count) => {
            Some(2 * u32::from(count))
        }
        _ => None,
    }
}

pub(crate) fn refusal(exception: ExceptionCode) -> Fault {
    Fault::Refused(format!("exception {} ({exception})", u8::from(exception)))
}

/// One request and its reply, which is checked to be the right size for it. `context` speaks over `stream`.
pub(super) async fn exchange<T>(
    context: &mut Context,
    stream: &Shared<T>,
    unit: u8,
    request: Request<'static>,
    limit: Duration,
) -> Reply {
    context.set_slave(Slave(unit));
    stream.start_transcript();
    let outcome = timeout(limit, context.call(request.clone())).await;
    // The library sends a timed "on", but takes its echo for an error.
    let is_timed = matches!(request, Request::Custom(..));
    let fault = match outcome {
        _ if is_timed && stream.was_echoed() => return Reply::Answer(Vec::new()),
        Ok(Ok(Ok(response))) => match contents(&request, response) {
            Some(words) => return Reply::Answer(words),
            None => Fault::Garbled("the reply does not fit the request".to_owned()),
        },
        Ok(Ok(Err(exception))) => return Reply::Exception(exception),
        Ok(Err(Error::Protocol(ProtocolError::FunctionCodeMismatch { result: Err(refused), .. })))
            if is_timed && refused.function.value() == WRITE_COIL =>
        {
            return Reply::Exception(refused.exception);
        }
        Ok(Err(Error::Protocol(_))) => Fault::Garbled("the reply is for another request".to_owned()),
        Ok(Err(Error::Transport(error))) => match error.kind() {
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof => Fault::Garbled(error.to_string()),
            // At the end of a stream the library gives whatever error the thread last had.
            _ => Fault::unreachable("the connection was lost"),
        },
        Err(_) => Fault::Timeout,
    };
    Reply::None(fault)
}

fn contents(request: &Request, response: Response) -> Option<Vec<u16>> {
    let is_echo = match (request, response) {
        (Request::ReadCoils(_, count), Response::ReadCoils(bits))
        | (Request::ReadDiscreteInputs(_, count), Response::ReadDiscreteInputs(bits)) => {
            let count = usize::from(*count);
            let fits = bits.len() == count.next_multiple_of(8);
            return fits.then(|| bits.into_iter().take(count).map(u16::from).collect());
        }
        (Request::ReadInputRegisters(_, count), Response::ReadInputRegisters(words))
        | (Request::ReadHoldingRegisters(_, count), Response::ReadHoldingRegisters(words)) => {
            return (words.len() == usize::from(*count)).then_some(words);
        }
        (Request::WriteSingleCoil(coil, on), Response::WriteSingleCoil(at, echoed)) => {
            (*coil, *on) == (at, echoed)
        }
        (Request::WriteSingleRegister(address, word), Response::WriteSingleRegister(at, echoed)) => {
            (*address, *word) == (at, echoed)
        }
        (Request::WriteMultipleRegisters(first, words), Response::WriteMultipleRegisters(at, count)) => {
            (*first, words.len()) == (at, count.into())
        }
        _ => false,
    };
    is_echo.then(Vec::new)
}
