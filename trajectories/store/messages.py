"""The records of messages between agents."""

from __future__ import annotations

import msgspec

from trajectories.model import Event, event_id
from trajectories.store.log import Store
from trajectories.store.record import new_record

EVERYBODY = "*"
#: With a brief beside it, a message must fit into one hook's context.
TEXT_LIMIT = 4000
#: The sender of what a person types outside any session, under no name.
TERMINAL = "terminal"


class Letter(msgspec.Struct, tag="letter", kw_only=True, omit_defaults=True):
    """The body of a `message` record."""

    sender: str
    to: str
    text: str
    thread: str = ""
    #: The id of its `message_sent` event.
    event: str


class Receipt(msgspec.Struct, tag="receipt"):
    """The body of a second record under a message's key, once it has been delivered."""


read_body = msgspec.json.Decoder(Letter | Receipt).decode


def message_key(event: str) -> str:
    return f"message:{event}"


def received_id(sent: str, to: str, session: str) -> str:
    return event_id("message_received", sent, session if to == EVERYBODY else "")


def post(store: Store, event: Event, sender: str) -> None:
    """Log a `message_sent` event as a message that waits for delivery."""
    to, thread = event.as_message["to"].lstrip("@").rstrip(":,"), event.as_message.get("thread", "")
    letter = Letter(sender=sender, to=to, text=event.content, thread=thread, event=event.id)
    store.append(
        new_record(
            "message",
            message_key(event.id),
            event.ts,
            letter,
            audience="story",
            session=event.session,
            # Forgetting the sent or the received event forgets this too.
            parents=[event.id, received_id(event.id, to, "")],
        )
    )
