"""Takes Headgate and its peers through the same steps. `run` starts this, in a network with only loopback."""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from equipment import BROKER_PORT, SENSORS, SENSORS_EVERY_S, Equipment
from headgate import Headgate
from home_assistant import HomeAssistant
from load import generate
from node_red import NodeRed
from product import Process, Product
from python_sdk import PythonSdk
from table import Better, Table, machine
from wire import HOST, connect, expect

MANY_CLIENTS = 16


@dataclass(frozen=True)
class Plan:
    starts: int
    settle_s: float
    idle_s: float
    reads_s: float
    commands: int


# Headgate writes its samples once a minute. So the window is whole minutes, and opens after the first.
FULL = Plan(starts=5, settle_s=70, idle_s=120, reads_s=5, commands=200)
SHORT = Plan(starts=1, settle_s=1, idle_s=10, reads_s=0.5, commands=5)


def start_broker(peers: Path, folder: Path) -> Process:
    # It is root of this namespace, which has no other user to become.
    settings = f"listener {BROKER_PORT} {HOST}\nallow_anonymous true\nset_tcp_nodelay true\nuser root\n"
    (folder / "mosquitto.conf").write_text(settings)
    broker = Process([peers / "broker/sbin/mosquitto", "-c", "mosquitto.conf"], folder)
    broker.wait_for(lambda: connect(BROKER_PORT))
    return broker


def time_start(product: Product) -> float:
    began = time.monotonic()
    with closing(product.start()) as process:
        process.wait_for(product.answers)
        elapsed = time.monotonic() - began
        process.wait_for(product.is_ready)
    return elapsed


def measure_starts(product: Product, plan: Plan, table: Table) -> None:
    table.note("Installed, without a runtime, MiB", product, product.installed_mib())
    product.set_up()
    # The first warms the file cache, and lets Python save its bytecode.
    _, *times = (time_start(product) for _ in range(1 + plan.starts))
    table.note("Start to first answer, ms", product, statistics.median(times) * 1000)


def measure_idle(running: dict[Product, Process], plan: Plan, table: Table) -> None:
    """All at once, since each figure is the process's own."""
    time.sleep(plan.settle_s)
    before = {product: (it.cpu_seconds(), it.bytes_written()) for product, it in running.items()}
    time.sleep(plan.idle_s)
    rounds = plan.idle_s / SENSORS_EVERY_S
    for product, process in running.items():
        used, written = before[product]
        table.note("Idle memory, MiB", product, process.memory_mib())
        table.note("Idle CPU, % of a core", product, (process.cpu_seconds() - used) / plan.idle_s * 100)
        each = (process.bytes_written() - written) / rounds / len(SENSORS)
        if (kept := product.samples_kept()) is not None:
            expect(kept >= rounds, f"{product.name} kept only {kept} samples of a sensor")
            table.note("Disk written for a sample, bytes", product, each)


def measure_reads(product: Product, plan: Plan, table: Table) -> None:
    if not (read := product.read()):
        return
    generate(read, MANY_CLIENTS, plan.reads_s / 5)
    table.note_times("MCP read, 1 client", product, generate(read, 1, plan.reads_s).seconds_each)
    load, title = generate(read, MANY_CLIENTS, plan.reads_s), f"{MANY_CLIENTS} clients"
    table.note_times(f"MCP read, {title}", product, load.seconds_each)
    table.note(f"MCP reads a second, {title}", product, load.per_second, Better.MORE)
    table.note(
        "The load generator meanwhile, % of a core", product, load.generator_busy * 100, Better.NEITHER
    )


def measure_commands(product: Product, equipment: Equipment, plan: Plan, table: Table) -> None:
    if times := product.commands(equipment, plan.commands):
        table.note_times('"off" over HTTP to the MQTT command', product, times.off_over_http)
        table.note_times('"off" by the quickest way', product, times.off)
        table.note_times('Stop (the peers: "off")', product, times.stop)
        table.note_times('Approval (the peers: "on", with none)', product, times.on)


def compare(binary: Path, peers: Path, folder: Path, plan: Plan) -> Table:
    headgate = Headgate(binary, folder / "headgate")
    others = [
        HomeAssistant(peers / "ha", folder / "ha"),
        NodeRed(peers / "nodered", folder / "nodered"),
        PythonSdk(peers / "sdk", folder / "sdk"),
    ]
    products, table = [headgate, *others], Table(headgate, others)
    with ExitStack() as stack:
        stack.enter_context(closing(start_broker(peers, folder)))
        sites = {it: stack.enter_context(closing(Equipment(it.topic))) for it in products if it.topic}
        for product in products:
            measure_starts(product, plan, table)

        running: dict[Product, Process] = {}
        for product in products:
            running[product] = stack.enter_context(closing(product.start()))
            running[product].wait_for(product.is_ready)
        for equipment in sites.values():
            equipment.reporting.set()
        measure_idle(running, plan, table)

        # One at a time. Those that wait hear no sensors, and Headgate goes first, when most are still there.
        for product, process in running.items():
            for owner, equipment in sites.items():
                (equipment.reporting.set if owner is product else equipment.reporting.clear)()
            measure_reads(product, plan, table)
            if product in sites:
                measure_commands(product, sites[product], plan, table)
            table.note("Memory after all this, MiB", product, process.memory_mib())
            process.close()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(usage="benches/peers/run BINARY [--short]")
    parser.add_argument("peers", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--short", action="store_true", help="to see that it works; the figures mean little")
    given, hardware = parser.parse_args(), machine()
    with tempfile.TemporaryDirectory(prefix="run-", dir=given.peers) as folder:
        table = compare(given.binary.resolve(), given.peers, Path(folder), SHORT if given.short else FULL)
        print(f"{hardware}\n\n{table}")


if __name__ == "__main__":
    main()
