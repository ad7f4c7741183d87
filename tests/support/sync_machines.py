"""Clones of one repository, each with a data folder of its own, and a database between them."""

from tests.support.postgres import Proxy
from tests.support.repos import Repo
from trajectories import api


class Machine(Repo):
    def sync(self, name=""):
        return api.sync(self.project(), name)

    def titles(self):
        return sorted(task.title for task in api.list_trajectories(self.project(), limit=-1))

    def stories(self, format="json"):
        """The export of each trajectory that someone named or completed."""
        project = self.project()
        found = api.list_trajectories(project, limit=-1)
        chosen = [
            task for task in found if task.named or (task.status == "completed" and not task.lapsed)
        ]
        return {task.id: api.export(project, task.id, format, "story") for task in chosen}


class Team:
    def __init__(self, postgres, origin):
        self.postgres, self.origin = postgres, origin
        self.database = "team"
        self.sql("DROP SCHEMA IF EXISTS trajectory CASCADE")
        self.proxies = []

    def machine(self, name, *clone_options):
        base = self.origin.root.parent / name
        self.origin.git("clone", *clone_options, self.origin.root.as_uri(), str(base / f"{name}s"))
        url = self.postgres.url(self.database)
        env = {"TRAJECTORY_HOME": str(base / "data"), "TRAJECTORY_SYNC_URL": url}
        return Machine(base / f"{name}s", env)

    def machines(self, number):
        return [self.machine(name) for name in ("laptop", "desktop", "runner")[:number]]

    def behind_proxy(self, machine):
        proxy = Proxy(self.postgres.port)
        self.proxies.append(proxy)
        machine.env["TRAJECTORY_SYNC_URL"] = self.postgres.url(self.database, port=proxy.port)
        return proxy

    def sql(self, statement, *parameters):
        return self.postgres.sql(self.database, statement, *parameters)

    def dump(self):
        """All that the server holds, as text."""
        tables = (f"SELECT t::text FROM trajectory.{name} t" for name in ("project", "record"))
        return "\n".join(row for (row,) in self.sql(" UNION ALL ".join(tables)))


def settle(*machines):
    for machine in (*machines, *machines):
        machine.sync()


def assert_same_stories(*machines):
    first, *others = machines
    for format in ("json", "markdown"):
        for other in others:
            assert other.stories(format) == first.stories(format)
