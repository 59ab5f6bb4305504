"""The experiments that are running: at most one for each target."""

import secrets
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from cdlcca_store import times
from cdlcca_store.database import Database, schema
from cdlcca_store.domain import Domain
from cdlcca_store.domains import pick, read_domains
from cdlcca_store.errors import ConflictError, InvalidError, NotFoundError, quoted
from cdlcca_store.experiments.experiment import POPULAR, Arm, Experiment
from cdlcca_store.experiments.lift import Lift, LiftVerdict, estimate_lift
from cdlcca_store.experiments.picks import read_picks
from cdlcca_store.revision import announce

_experiments, _models = schema.experiments, schema.models


@dataclass(frozen=True)
class ArmCounts:
    """An arm's users who have a rating in any domain, and their picks in the target since the start."""

    users: int
    picks: int


@dataclass(frozen=True)
class ReadOut:
    """How an experiment stands."""

    experiment: Experiment
    arms: dict[Arm, ArmCounts]
    lift: Lift

    @property
    def verdict(self) -> LiftVerdict:
        """What the lift's interval shows."""
        return self.lift.verdict


class Experiments:
    """The experiments in a `database`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Experiment]:
        """Returns every running experiment, by target."""
        with self._database.read() as connection:
            return _read(connection)

    def start(self, target: str, control: str, share: float) -> Experiment:
        """Starts an experiment in place of the target's present one. The same one again changes nothing.

        Args:
            target: A domain that has an active model.
            control: `POPULAR`, or one of the target's models.
            share: The share of users who get the control's lists. If only this changes, the counts start
                again, and users move between the arms in one direction only.

        Returns:
            The experiment that now runs.
        """
        if not 0 < share < 1:
            raise InvalidError(f"The share must be above 0 and below 1, which {share} is not.")
        with self._database.write("models") as connection:  # the lock that pruning takes
            domain = pick(read_domains(connection), target)
            _check_control(connection, domain, control)
            before = _read(connection).get(target)
            if before and (before.control, before.share) == (control, share):
                return before
            connection.execute(delete(_experiments).where(_experiments.c.target_id == domain.id))
            connection.execute(
                insert(_experiments).values(
                    target_id=domain.id,
                    control=None if control == POPULAR else control,
                    share=share,
                    salt=before.salt if before and before.control == control else secrets.token_hex(8),
                    started=times.now(),
                )
            )
            announce(connection, "models")
            return _read(connection)[target]

    def end(self, target: str) -> None:
        """Gives all of the `target`'s users the active model's lists, whether or not an experiment ran."""
        with self._database.write("models") as connection:
            this = _experiments.c.target_id == pick(read_domains(connection), target).id
            if connection.execute(delete(_experiments).where(this)).rowcount:
                announce(connection, "models")

    def read_out(self, target: str) -> ReadOut:
        """Counts the picks of the `target`'s experiment as of now, and compares its arms."""
        with self._database.read() as connection:
            domains = read_domains(connection)
            domain = pick(domains, target)
            if not (experiment := _read(connection).get(target)):
                raise NotFoundError(f"No experiment is running on {target}.")
            started = times.from_datetime(experiment.started)
            users, picks, known = read_picks(connection, list(domains.values()), domain, started)
        in_control = np.array([experiment.arm(user) == "control" for user in users], bool)
        members: dict[Arm, np.ndarray] = {"control": in_control, "active": ~in_control}
        arms = {arm: ArmCounts(int(some.sum()), int(picks[some].sum())) for arm, some in members.items()}
        return ReadOut(experiment, arms, estimate_lift(picks, in_control, known, experiment.share))


def _read(connection: Connection) -> dict[str, Experiment]:
    name = schema.domains.c.name
    rows = connection.execute(
        select(_experiments, name).join(schema.domains).where(name.is_not(None)).order_by(name)
    )
    return {
        row.name: Experiment(
            row.name, row.control or POPULAR, row.share, times.to_datetime(row.started), row.salt
        )
        for row in rows
    }


def _check_control(connection: Connection, target: Domain, control: str) -> None:
    query = select(_models.c.name, _models.c.active).where(_models.c.target_id == target.id)
    models = dict(connection.execute(query).all())
    if not any(models.values()):
        raise ConflictError(f"The domain {target.name} has no active model to compare: train one first.")
    if control != POPULAR and control not in models:
        raise NotFoundError(
            f"There is no model {quoted(control)} of {target.name}. The control is one of its models, "
            f"or {POPULAR}."
        )
