"""The tables that derive from lessons' records."""

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

_CLUSTERED = {"sqlite_with_rowid": False}


class LessonRow(SQLModel, table=True):
    __tablename__ = "lesson"
    __table_args__ = (
        Index("lesson_standing", "status", "standing"),
        Index("lesson_created", "created_at"),
    )

    id: str = Field(primary_key=True)
    text: str
    key: str
    agent: str
    #: By its own records. Other lessons can still supersede or dispute it.
    status: str
    created_at: int
    accepted_at: int | None
    #: The log2 of its rank at time zero, which orders lessons as their ranks do on any day.
    standing: float
    #: A `Lesson` as JSON.
    data: str


class NameRow(SQLModel, table=True):
    """A look-up term: a MinHash band, a word, its key, an entity or its evidence."""

    __tablename__ = "lesson_name"
    __table_args__ = (Index("lesson_name_lesson", "lesson"), _CLUSTERED)

    name: str = Field(primary_key=True)
    lesson: str = Field(primary_key=True)


class PairRow(SQLModel, table=True):
    """Two lessons whose wording or key makes them a `conflict` or a `duplicate`, each way round."""

    __tablename__ = "lesson_pair"
    __table_args__ = (Index("lesson_pair_other", "other"), _CLUSTERED)

    lesson: str = Field(primary_key=True)
    other: str = Field(primary_key=True)
    relation: str


class ConnectionRow(SQLModel, table=True):
    """A stated relation between lessons, events or trajectories."""

    __tablename__ = "connection"
    __table_args__ = (
        Index("connection_source", "source"),
        Index("connection_target", "target"),
        _CLUSTERED,
    )

    key: str = Field(primary_key=True)
    source: str
    relation: str
    target: str
    ts: int
    by: str
    why: str


class GivenRow(SQLModel, table=True):
    """A session was shown a lesson or an event. `used`: it bore on a question, unlike a brief."""

    __tablename__ = "lesson_given"
    __table_args__ = (
        Index("lesson_given_session", "lesson", "session"),
        Index("lesson_given_used", "lesson", "ts", sqlite_where=text("used")),
        Index("lesson_given_time", "ts"),
        _CLUSTERED,
    )

    key: str = Field(primary_key=True)
    lesson: str = Field(primary_key=True)
    session: str
    ts: int
    used: bool


TABLES = (LessonRow, NameRow, PairRow, ConnectionRow, GivenRow)
