"""The figures, as Markdown."""

import math
import os
import platform
import sys
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from product import Product


class Better(Enum):
    LESS = 1
    MORE = -1
    NEITHER = 0


@dataclass
class Row:
    better: Better
    figures: dict[Product, float] = field(default_factory=dict)

    def lead(self, ours: Product, peers: list[Product]) -> str:
        """How many times better than the best of them. Under 1 is worse."""
        theirs = [self.figures[peer] for peer in peers if peer in self.figures]
        if self.better is Better.NEITHER or not theirs or not self.figures[ours]:
            return ""
        if self.better is Better.LESS:
            return f"{rounded(min(theirs) / self.figures[ours], 2)}×"
        return f"{rounded(self.figures[ours] / max(theirs), 2)}×"


def rounded(figure: float, digits: int = 3) -> str:
    whole_digits = math.floor(math.log10(figure)) + 1 if figure else digits
    return f"{figure:,.{max(0, digits - whole_digits)}f}"


class Table:
    def __init__(self, ours: Product, peers: list[Product]) -> None:
        self.ours, self.peers = ours, peers
        self.rows: dict[str, Row] = {}

    def note(self, title: str, product: Product, figure: float, better: Better = Better.LESS) -> None:
        """Shown at once too, so that a run that fails keeps what it had measured."""
        print(f"{product.name}: {title}: {rounded(figure)}", file=sys.stderr)
        self.rows.setdefault(title, Row(better)).figures[product] = figure

    def note_times(self, title: str, product: Product, seconds: list[float]) -> None:
        """By nearest rank."""
        for percent in (50, 99):
            rank = math.ceil(len(seconds) * percent / 100)
            self.note(f"{title}, p{percent}, ms", product, sorted(seconds)[rank - 1] * 1000)

    def __str__(self) -> str:
        products = [self.ours, *self.peers]
        controllers = [peer for peer in self.peers if peer.topic]
        names = [f"{product.name} {product.version()}" for product in products]
        lines = [["", *names, "Lead over the best peer", "Over the best controller"]]
        lines.append(["---"] * len(lines[0]))
        for title, row in self.rows.items():
            figures = [rounded(row.figures[it]) if it in row.figures else "" for it in products]
            lines.append([title, *figures, row.lead(self.ours, self.peers), row.lead(self.ours, controllers)])
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith(("model name", "Model")))
    processor, cores = next(names, "an unnamed processor"), len(os.sched_getaffinity(0))
    load = os.getloadavg()[0]
    return f"{cores} cores of {processor} ({platform.machine()}); load average {load:.2f} at the start."
