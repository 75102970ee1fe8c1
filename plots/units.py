"""How figures are written: three significant digits, in the unit that keeps them short."""

from __future__ import annotations

import math


def digits(value: float) -> str:
    """0.0123, 1.23, 123, 12,345."""
    if value == 0:
        return "0"
    rounded = float(f"{value:.3g}")
    decimals = 2 - math.floor(math.log10(abs(rounded)))
    return f"{value:,.{max(decimals, 0)}f}"


def _scaled(value: float, units: tuple[str, ...]) -> str:
    for unit in units[:-1]:
        if abs(value) < 999.5:
            return f"{digits(value)} {unit}"
        value /= 1000
    return f"{digits(value)} {units[-1]}"


def time(microseconds: float) -> str:
    return _scaled(microseconds, ("µs", "ms", "s"))


def size(byte_count: float) -> str:
    if byte_count < 999.5:
        return f"{byte_count:.0f} B"
    return _scaled(byte_count / 1000, ("kB", "MB", "GB", "TB"))


def count(value: float) -> str:
    if value >= 1e6:
        return _scaled(value / 1e6, ("M", "G", "T"))
    return f"{value:,.0f}" if value == int(value) else digits(value)


def ratio(value: float) -> str:
    """A loss is never rounded up to a draw."""
    if value < 0.1 or value >= 9.995:
        return digits(value)
    return f"{min(value, 0.999):.3f}" if 0.995 <= value < 1 else f"{value:.2f}"


def factor(value: float) -> str:
    return f"{ratio(value)}×"


def percent(value: float) -> str:
    return f"{value:.0f}%" if value >= 9.95 or value == 0 else f"{value:.1f}%"
