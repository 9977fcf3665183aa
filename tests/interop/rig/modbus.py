"""pymodbus as a relay board and an XY-MD02, over TCP or over RTU on a pseudo-terminal."""

import asyncio
import fcntl
import os
import termios
import tty
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager

from pymodbus.exceptions import NoSuchIdException
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice
from pymodbus.simulator.simdevice import SimAction

from .local import LOOPBACK, reserved_port
from .wire import Relay, Switch, Wire

RELAY_UNIT = 1
AIR_UNIT = 2
BAUD = 19200


class Cabinet:
    def __init__(self) -> None:
        self.wire = Wire()
        #: Input registers 1 and 2 of the XY-MD02, or None while it has no power.
        self.air: tuple[int, int] | None = (0x0131, 0x0222)
        #: The body of its `[bus.…]` table.
        self.bus = ""
        self.port = 0

    @asynccontextmanager
    async def over_tcp(self) -> AsyncIterator[None]:
        with reserved_port() as self.port:
            self.bus = f'kind = "modbus-tcp"\naddress = "{LOOPBACK}:{self.port}"'
            address = (LOOPBACK, self.port)
            async with _serving(ModbusTcpServer(self._units(), address=address)):
                yield

    @asynccontextmanager
    async def over_rtu(self) -> AsyncIterator[None]:
        with _serial_line() as (ours, theirs):
            self.bus = f'kind = "modbus-rtu"\nport = "{theirs}"\nbaud = {BAUD}'
            server = ModbusSerialServer(self._units(), port=ours, baudrate=BAUD)
            async with _serving(server):
                yield

    def _units(self) -> list[SimDevice]:
        async def switch(
            _function: int,
            _first: int,
            address: int,
            _count: int,
            _registers: list[int],
            written: list[int] | list[bool] | None,
        ) -> None:
            for coil, on in enumerate(written or [], start=address):
                self.wire.record(Switch(Relay(coil + 1), bool(on)))

        async def measure(
            _function: int,
            first: int,
            _address: int,
            _count: int,
            registers: list[int],
            _written: list[int] | list[bool] | None,
        ) -> None:
            if self.air is None:
                raise NoSuchIdException("it has no power")
            registers[1 - first : 3 - first] = self.air

        return [_unit(RELAY_UNIT, switch), _unit(AIR_UNIT, measure)]


def _unit(unit: int, action: SimAction) -> SimDevice:
    """Its four tables are apart, and its holding registers far away, so a wrong function code fails."""
    coils, inputs = ([SimData(0, values=[False] * 16, datatype=DataType.BITS)] for _ in range(2))
    holding, measured = ([SimData(at, values=[0, 0], datatype=DataType.REGISTERS)] for at in (0x0101, 1))
    return SimDevice(id=unit, simdata=(coils, inputs, holding, measured), action=action)


@asynccontextmanager
async def _serving(server: ModbusTcpServer | ModbusSerialServer) -> AsyncIterator[None]:
    server.ignore_missing_devices = True
    await server.serve_forever(background=True)
    try:
        yield
    finally:
        await server.shutdown()


@contextmanager
def _serial_line() -> Iterator[tuple[str, str]]:
    """The paths of two pseudo-terminals, joined as by a cable."""

    def carry(source: int, port: int, sink: int) -> None:
        # A real port drops its exclusive mode when its user is killed, but a pseudo-terminal keeps it.
        fcntl.ioctl(port, termios.TIOCNXCL)
        os.write(sink, os.read(source, 4096))

    loop = asyncio.get_running_loop()
    left, right = os.openpty(), os.openpty()
    with ExitStack() as stack:
        for (cable, port), (other_cable, _) in ((left, right), (right, left)):
            stack.callback(os.close, cable)
            stack.callback(os.close, port)
            tty.setraw(port)
            loop.add_reader(cable, carry, cable, port, other_cable)
            stack.callback(loop.remove_reader, cable)
        yield os.ttyname(left[1]), os.ttyname(right[1])
