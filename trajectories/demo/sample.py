"""The sample: a small shop that charges twice, and the session that fixes it."""

from __future__ import annotations

import json

from trajectories.demo.player import Player

TASK = "Stop double charges when checkout is retried"
FIRST_COMMIT = "git init -b main && git add . && git commit -m 'Add checkout'"

FILES = {
    ".gitignore": "__pycache__/\n",
    "payments.py": """\
class Ledger:
    def __init__(self):
        self.charges = []

    def charge(self, order):
        self.charges.append(order)

    def refund(self, order):
        self.charges.append({**order, "cents": -order["cents"]})
""",
    "checkout.py": """\
def pay(ledger, order, send_receipt, attempts=3):
    for _ in range(attempts):
        ledger.charge(order)
        try:
            return send_receipt(order)
        except TimeoutError:
            continue
""",
    "test_checkout.py": """\
from unittest import TestCase, mock

from checkout import pay
from payments import Ledger

COFFEE = {"id": 1, "card": "visa", "cents": 450}


class Checkout(TestCase):
    def test_a_second_coffee_is_charged(self):
        ledger = Ledger()
        pay(ledger, COFFEE, mock.Mock())
        pay(ledger, {**COFFEE, "id": 2}, mock.Mock())
        self.assertEqual(len(ledger.charges), 2, "the second order was free")
""",
}

_NEW_TEST = """\
class Checkout(TestCase):
    def test_a_retry_charges_once(self):
        ledger = Ledger()
        pay(ledger, COFFEE, mock.Mock(side_effect=[TimeoutError, None]))
        self.assertEqual(len(ledger.charges), 1, "the retry charged again")

"""
_CHARGE = "        self.charges.append(order)\n"
_BY_AMOUNT = """\
        seen = [(each["card"], each["cents"]) for each in self.charges]
        if (order["card"], order["cents"]) not in seen:
            self.charges.append(order)
"""
_BY_ORDER = """\
        if all(each["id"] != order["id"] for each in self.charges):
            self.charges.append(order)
"""
_TODOS = ["Reproduce the double charge", "Make charging safe to repeat", "Do the same for refunds"]
_TEST = "python -m unittest"


def _marker(kind: str, **fields: object) -> str:
    return f"[[TRAJECTORY:{kind}]]{json.dumps(fields)}[[/TRAJECTORY]]"


def _find_the_cause(agent: Player) -> None:
    agent.say(_marker("chapter", title="Find the cause"))
    agent.todos(_TODOS, done=0)
    report = "pay() retries on a receipt timeout, and calls Ledger.charge on every attempt."
    with agent.subagent("Explore", "Trace every path that charges a card", report):
        agent.bash("git grep -n 'charge('")
        agent.read("checkout.py")
        agent.read("payments.py")
    agent.say("A slow receipt makes the loop charge again. I will pin that down with a test.")
    agent.edit("test_checkout.py", "class Checkout(TestCase):\n", _NEW_TEST)
    agent.bash(_TEST)


def _fix_it(agent: Player) -> None:
    agent.say(_marker("chapter", title="Make charging safe to repeat"))
    agent.edit("payments.py", _CHARGE, _BY_AMOUNT)
    agent.bash(_TEST)
    agent.say("Matching on card and amount makes a second, identical order free. Undoing it.")
    agent.bash("git restore payments.py")
    decision = _marker(
        "decision",
        question="How is a repeated charge recognised?",
        chosen="By order id, in the ledger",
        alternatives=["Same card and amount", "Charge once, outside the retry loop"],
        reasoning="Equal orders are legitimate, and browsers resubmit without using our loop.",
    )
    agent.say(decision)
    agent.edit("payments.py", _CHARGE, _BY_ORDER)
    agent.bash(_TEST)
    agent.bash("git commit -am 'Charge each order once'")
    agent.todos(_TODOS, done=2)


def play(agent: Player) -> None:
    agent.prompt("Some customers are charged twice when checkout is slow. Find out why and fix it.")
    _find_the_cause(agent)
    _fix_it(agent)
    agent.stop("Each order is now charged once. Ledger.refund has the same flaw, and is next.")
    retrospective = _marker(
        "retrospective",
        summary="Retried checkouts no longer charge twice. Refunds can still be repeated.",
        approach="Reproduced it with a receipt timeout, then made the ledger ignore a known order.",
        challenges=["Matching on card and amount dropped real repeat purchases."],
        learnings=["Anything inside the retry loop of pay() must be safe to repeat."],
        suggestions=["Give refunds an id of their own."],
        confidence=0.9,
    )
    agent.stop(retrospective, continued=True)
