"""What tokens would cost at list prices, from the table that `genai-prices` ships.

Importing that takes longer than most commands do, so its rates are kept in a file for the day.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from operator import mul
from pathlib import Path

import msgspec
from msgspec import Struct

from trajectories import times
from trajectories.files import write_atomically
from trajectories.model import Tokens
from trajectories.text import some

_FILE = "prices.json"
#: Below every tier for long requests. The record has totals, which say nothing of a request's size.
_SAMPLE = 1000
#: For each field of `Tokens`, the library's counts that include it.
_KINDS = (
    ("input_tokens",),
    ("output_tokens",),
    ("input_tokens", "cache_read_tokens"),
    ("input_tokens", "cache_write_tokens"),
)


class Cost(Struct, rename="camel"):
    estimated_usd: float
    #: Models with no known price, whose tokens are left out.
    unpriced: list[str]

    @property
    def amount(self) -> str:
        return "under $0.01" if 0 < self.estimated_usd < 0.005 else f"${self.estimated_usd:,.2f}"

    @property
    def caveat(self) -> str:
        without = f", without {some(self.unpriced)}" if self.unpriced else ""
        return f"estimated at list prices{without}"


class _Rates(Struct):
    #: The day and the library's installation that they hold for.
    edition: str
    #: Dollars for one token of each kind. Empty for an unknown model.
    models: dict[str, list[float]] = {}


def _look_up(model: str) -> list[float]:
    from genai_prices import Usage, calc_price

    # Gateways put the maker's name before a slash, and Bedrock has names of its own.
    name = model.rpartition("/")[2]
    for provider in (None, "aws"):
        with suppress(LookupError):
            samples = (Usage(**dict.fromkeys(counts, _SAMPLE)) for counts in _KINDS)
            prices = [calc_price(each, name, provider_id=provider) for each in samples]
            rates = [float(price.total_price) / _SAMPLE for price in prices]
            # The table also lists models that it has no price for.
            return rates if any(rates) else []
    return []


def _rates(home: Path, models: list[str]) -> dict[str, list[float]]:
    library = find_spec("genai_prices")
    if library is None or library.origin is None:
        return {}
    edition = f"{times.local_day(times.now())} {os.stat(library.origin).st_mtime_ns}"
    rates = _Rates(edition)
    with suppress(OSError, ValueError):
        kept = msgspec.json.decode((home / _FILE).read_bytes(), type=_Rates)
        rates = kept if kept.edition == edition else rates
    if missing := [model for model in models if model not in rates.models]:
        rates.models |= {model: _look_up(model) for model in missing}
        with suppress(OSError):
            write_atomically(home / _FILE, msgspec.json.encode(rates), 0o600)
    return rates.models


def estimate(home: Path, tokens: Mapping[str, Tokens]) -> Cost | None:
    """`tokens`: by model. None if no model's price is known."""
    used = [model for model in tokens if tokens[model] != Tokens()]
    rates = _rates(home, used) if used else {}
    priced = [model for model in used if rates.get(model)]
    if not priced:
        return None
    dollars = sum(
        sum(map(mul, rates[model], msgspec.structs.astuple(tokens[model]))) for model in priced
    )
    return Cost(round(dollars, 6), [model or "unnamed" for model in used if model not in priced])
