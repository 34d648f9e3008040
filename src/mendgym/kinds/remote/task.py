"""A task on a server, of which only its name and its labels are known here."""

from pydantic import BaseModel, ConfigDict

from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task


class Identity(BaseModel):
    """What a mendgym server says of a task, so that results are reported as for a local one."""

    model_config = ConfigDict(frozen=True)

    fingerprint: int
    cluster: str
    origin: str
    silent: bool | None


class ForeignDialect(BaseModel):
    """How to read another OpenEnv server."""

    model_config = ConfigDict(frozen=True)

    action: str
    """The field that takes a reply."""
    observation: str | None = None
    solved_at: float = 1.0


class RemoteTask(Task):
    server: str
    served_id: str
    """Its id there, or a foreign server's seed. A mixture changes `id`."""
    about: Identity | ForeignDialect

    @property
    def fingerprint(self) -> int:
        """Without the server's address, which may change between a run and its resumption."""
        own = self.about.fingerprint if isinstance(self.about, Identity) else self.cluster
        return derive_seed(self.id, own)

    @property
    def cluster(self) -> str:
        if isinstance(self.about, Identity):
            return self.about.cluster
        return f"{self.statement}:{self.served_id}"

    @property
    def origin(self) -> str:
        return self.about.origin if isinstance(self.about, Identity) else self.cluster

    @property
    def silent(self) -> bool | None:
        return self.about.silent if isinstance(self.about, Identity) else None
